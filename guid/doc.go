// Package guid hands out 64-bit, time-ordered, unique IDs.
//
// In the [Standard] layout an ID is, from the highest bit down:
//
//	0 | 41 bits: ms since 2017-05-27T08:52:35.250Z | 10 bits: worker | 12 bits: sequence
//
// The unit of the time field, here a millisecond, is called a tick. The worker is a number that only
// one generator has at a time. The sequence tells apart the IDs that a worker makes in one tick, of
// which there can be 4,096. It starts at a random number in each tick, so that id % n is evenly
// spread. The value 0 is never issued: it means "no ID".
//
// Call [Acquire] once in each process, to get a generator whose worker is assigned by a [Store], such
// as your database. Then call [GUID.Next] for each ID. If you assign worker numbers yourself, use
// [NewGUID] in place of Acquire.
//
// # Promises
//
//  1. IDs are unique, if each worker number is assigned by only one store, or only by you.
//     With Acquire this holds through crashes, restarts, suspended processes and whatever the host's
//     clock does, within the limits that the store documents. With NewGUID, several generators in one
//     process may have the same worker if they have the same clock. A restart is safe too, if the
//     clock has passed the old process's last ID and [WithMaxDrift] has not been lowered.
//     A process that is restored from a snapshot can repeat the IDs of its original.
//  2. IDs increase. If one call on a generator returns before another starts, the later ID is
//     larger. This is not the order in which rows are committed, so "id > cursor" can miss rows.
//  3. IDs have the true time. While nobody sets the clock, and without WithMaxDrift, an ID's tick lies
//     between the start and the end of its call. If the host is suspended in the middle of a tick, that
//     tick may be finished after it wakes. On Linux this relies on the processor's cycle
//     counter, which must not drop below 250 MHz.
//  4. If a correct clock jumps by over a second and later jumps back, no call fails, and no ID is from
//     the future. This holds with the defaults of [WithMaxForwardJump], under the conditions below.
//  5. No failure is silent. A call returns a positive ID and nil, or 0 and an error. A failed call
//     never lets a later one repeat an ID.
//  6. No call waits without a bound, spins or is starved. Waiting calls are served in order of arrival.
//
// # The conditions of promise 4
//
// Such a jump is called a step, and a step that is later undone is called a glitch.
//
//   - With NewGUID, a directory or SQLite, the step must be forward, and be undone within a minute.
//     It must not come within a minute of a step back of the same size, whose end it would look like.
//     A generator from NewGUID must also have made its first ID before the step.
//   - With PostgreSQL, MySQL or Redis, the server's clock must stay right. The step may then last for
//     any time, and a step back is covered too, once the server has answered. A call's deadline must
//     leave a second for that answer, or as long as [WithMaxWait] says.
//
// A server on the same host shares the host's glitches, and two clocks that agree are believed. IDs
// are then made with the wrong time, and after the glitch every call returns a [*RollbackError] until
// the clock gets there again. To recover sooner, close the generator and call Acquire again, or restart
// the process: the store gives it another worker.
//
// # Limits
//
// IDs are guessable. They lose digits as JavaScript numbers, which is why JSON carries them as strings.
package guid
