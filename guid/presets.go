package guid

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Standard returns the default layout. It has 1,024 workers, each of which can make 4,096 IDs in a
// millisecond, and it lasts until 2087.
func Standard() Layout { return milliseconds(1495875155250, 41, 10, 12) }

// JSSafe returns a layout whose IDs fit the 53 bits of a JavaScript number, and so have at most 16
// digits. It has 32 workers, each of which can make 128 IDs in a millisecond.
func JSSafe() Layout { return milliseconds(1495875155250, 41, 5, 7) }

// Twitter returns the layout of Twitter's IDs, which is also the default of bwmarrin/snowflake.
func Twitter() Layout { return milliseconds(1288834974657, 41, 10, 12) }

// Discord returns the layout of Discord's IDs. Discord divides the 10 worker bits into two fields of
// 5: its worker is Worker / 32, and its process is Worker % 32.
func Discord() Layout { return milliseconds(1420070400000, 41, 10, 12) }

// Instagram returns the layout of Instagram's media IDs. The worker is what Instagram calls the shard.
func Instagram() Layout { return milliseconds(1314220021721, 40, 13, 10) }

// Sonyflake returns the default layout of sony/sonyflake v1. It has 65,536 workers, each of which
// can make 256 IDs in a tick of 10 ms.
func Sonyflake() Layout {
	l := milliseconds(1409529600000, 39, 16, 8)
	l.Tick, l.SequenceAboveWorker = 10*time.Millisecond, true
	return l
}

// NSQ returns the layout of nsqd's message IDs, whose tick is 2^20 nanoseconds. nsqd writes them in
// hexadecimal, so read them with [ParseHex].
func NSQ() Layout {
	return Layout{
		Epoch: time.Unix(0, 1288834974288<<20).UTC(), Tick: 1 << 20,
		TimeBits: 41, WorkerBits: 10, SequenceBits: 12,
	}
}

// Mastodon returns the layout of Mastodon's IDs: Unix milliseconds above 16 bits of sequence. It has no
// worker bits, so only one generator can run at a time, as worker 0. Mastodon gives the time 48 bits.
// This layout has the low 43 of them, which last until 2248.
func Mastodon() Layout { return milliseconds(0, 43, 0, 16) }

func milliseconds(epoch int64, timeBits, workerBits, sequenceBits int) Layout {
	return Layout{
		Epoch: time.UnixMilli(epoch).UTC(), Tick: time.Millisecond,
		TimeBits: timeBits, WorkerBits: workerBits, SequenceBits: sequenceBits,
	}
}

var presets = map[string]func() Layout{
	"standard": Standard, "jssafe": JSSafe, "twitter": Twitter, "discord": Discord,
	"instagram": Instagram, "sonyflake": Sonyflake, "nsq": NSQ, "mastodon": Mastodon,
}

// ParseLayout returns the layout that s names or describes. s is either a preset's name, such as
// "twitter" in upper or lower case, or the text that [Layout.String] writes. For anything else it
// returns [ErrInvalidLayout].
func ParseLayout(s string) (Layout, error) {
	s = strings.Join(strings.Fields(s), " ")
	if preset, ok := presets[strings.ToLower(s)]; ok {
		return preset(), nil
	}
	m := regexp.MustCompile(`^epoch=(\S+) tick=(\S+) bits=time:(\d\d?),(worker|sequence):(\d\d?),(worker|sequence):(\d\d?)$`).FindStringSubmatch(s)
	if m == nil || m[4] == m[6] {
		return Layout{}, fmt.Errorf("%w: %s is not one of %s, or written like %q",
			ErrInvalidLayout, quote(s, 120), strings.Join(slices.Sorted(maps.Keys(presets)), ", "), Standard())
	}
	epoch, epochErr := time.Parse(time.RFC3339, m[1])
	tick, tickErr := time.ParseDuration(m[2])
	if err := errors.Join(epochErr, tickErr); err != nil {
		return Layout{}, fmt.Errorf("%w: %.200s", ErrInvalidLayout, err.Error())
	}
	bits := map[string]int{}
	for name, digits := range map[string]string{"time": m[3], m[4]: m[5], m[6]: m[7]} {
		bits[name], _ = strconv.Atoi(digits)
	}
	l := Layout{epoch.UTC(), tick, bits["time"], bits["worker"], bits["sequence"], m[4] == "sequence"}
	if err := l.validate(); err != nil {
		return Layout{}, err
	}
	return l, nil
}
