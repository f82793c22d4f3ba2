// Package pool holds the rules of who may take a worker, for every store that has a server. A
// [Backend] only reads records and swaps them. The file store shares the first rule.
//
//  1. A claim takes a worker at random from those that are unused or idle for a day, and otherwise
//     the one whose mark is oldest. See [Search].
//  2. Each renewal replaces the token, so a cloned process fails its next one.
//  3. A client whose clock is further than the skew from the server's reserves nothing.
//  4. A record names its holder.
//  5. A bad record costs only its own worker.
package pool
