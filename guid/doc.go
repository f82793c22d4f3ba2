// Package guid hands out 64-bit, time-ordered, unique IDs.
//
// In the [Standard] layout an ID is, from the highest bit down:
//
//	0 | 41 bits: ms since 2017-05-27T08:52:35.250Z | 10 bits: worker | 12 bits: sequence
//
// Make a generator with [NewGUID] if you assign worker numbers yourself, or with [Acquire] to
// have a [Store] assign them, and call [GUID.Next]. One worker makes at most 4,096 IDs in each
// millisecond. The value 0 is never issued: it means "no ID".
//
// # Promises
//
//  1. Unique, given one authority (you, or one store) for each worker number. With NewGUID this
//     holds among a process's generators that use the same clock, and across a restart if the clock
//     has not stepped back and MaxDrift has not been lowered. With Acquire it holds through crashes,
//     restarts, pauses and whatever the process's clock does, under the assumptions that the store
//     documents.
//  2. Increasing. If one call on a generator returns before another starts, the later ID is
//     larger. This is not commit order, so "id > cursor" is no way to sync.
//  3. True time. Without [WithMaxDrift], an ID's tick lies between the start and the end of its
//     call. A clock step inside a tick is seen at that tick's end. Where the processor's cycle
//     counter is used, it must not lose over three quarters of its speed at a stroke.
//  4. No silent failure. A call returns a positive ID and nil, or 0 and an error. A failed call
//     never lets a later one repeat an ID.
//  5. No unbounded wait, no spinning, no starving. Waiters are served in arrival order.
//
// IDs are guessable, and lose digits as JavaScript numbers, which is why JSON carries them as
// strings.
package guid
