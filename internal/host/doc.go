// Package host is what the generator needs to know of time on this processor and OS, beyond package time.
package host
