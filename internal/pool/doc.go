// Package pool holds the rules of who may take a worker, for every store that has a server. A
// [Backend] only reads records and swaps them. The file store shares the first rule and the last.
//
//  1. A claim takes a worker at random: one that is unused or idle for a day, or else one that was
//     released. See [Search].
//  2. Each write has a new token, so of two copies of a process one fails its next renewal.
//  3. A client whose clock is further than the skew from the server's claims nothing. It renews only
//     on a [DurableBackend], and only while its clock keeps pace with its monotonic one.
//  4. After a loss of data, claims pause and then turn to the other half of the workers. Meanwhile
//     a holder whose reservation lasts takes its record back.
//  5. A record names its holder, and a bad record costs only its own worker.
//  6. No claim takes a worker whose mark is [Forever].
package pool
