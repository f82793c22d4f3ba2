// Package pool holds the rules of who may take a worker, for every store that has a server. A
// [Backend] only reads records and swaps them. The file store shares the first rule and the last.
//
// A holder is the process that has claimed a worker. The worker's mark is the latest time that its
// holder may put in an ID, and the holder's lease lasts until then. The floor is the mark that the
// holder found. A reserved worker is one that Reserve has set aside.
//
//  1. A claim takes a worker at random: one that is unused or idle for a day, or else one that was
//     released. See [Search].
//  2. Each write has a new token, so of two copies of a process one fails its next renewal.
//  3. A client whose clock is further than the skew from the server's claims nothing. It renews only
//     on a [DurableBackend], and only while its clock keeps pace with its monotonic one.
//  4. After a loss of data there is a pause, in which no claim is granted. Meanwhile a holder whose
//     lease lasts takes its record back. Claims then turn to the other half of the workers.
//  5. A record names its holder, and a bad record costs only its own worker.
//  6. No claim takes a reserved worker, whose mark is [Forever].
package pool
