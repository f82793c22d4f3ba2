// Package guid hands out 64-bit, time-ordered, unique IDs.
//
// In the [Standard] layout an ID is, from the highest bit down:
//
//	0 | 41 bits: ms since 2017-05-27T08:52:35.250Z | 10 bits: worker | 12 bits: sequence
//
// Make a generator with [NewGUID] if you assign worker numbers yourself, or with [Acquire] to
// have a [Store] assign them, and call [GUID.Next]. One worker makes at most 4,096 IDs in each
// millisecond. Each tick's sequence starts at a random number, so id % n is even. The value 0 is
// never issued: it means "no ID".
//
// # Promises
//
//  1. Unique, if each worker number has one authority: you, or one store. With Acquire this holds
//     through crashes, restarts, pauses and whatever the host's clock does, within the limits that
//     the store documents. With NewGUID it holds among a process's generators that use the same
//     clock, and across a restart unless the clock is then behind the last ID or MaxDrift is lower.
//     A process that is restored from a snapshot can repeat the IDs of its original.
//  2. Increasing. If one call on a generator returns before another starts, the later ID is
//     larger. This is not commit order, so "id > cursor" is no way to sync.
//  3. True time. While the clock does not step, and without [WithMaxDrift], an ID's tick lies between
//     the start and the end of its call. Where the processor's cycle counter is used, it must not
//     lose over three quarters of its speed at once.
//  4. A glitch costs nothing. With default settings, if a clock that was right steps forward by over a
//     second and comes back within a minute, no call fails and no ID is from the future. With a server
//     whose clock is right, that holds however long the step lasts, and also for a step back once the
//     server has answered. A call's deadline must leave it MaxWait for that answer. See [WithMaxForwardJump].
//  5. No silent failure. A call returns a positive ID and nil, or 0 and an error. A failed call
//     never lets a later one repeat an ID.
//  6. No unbounded wait, no spinning, no starving. Waiters are served in arrival order.
//
// IDs are guessable, and lose digits as JavaScript numbers, which is why JSON carries them as
// strings.
package guid
