// Package roundtrip tests an ID's way through each encoder and driver that the docs name.
package roundtrip
