package cli

import (
	"flag"
	"fmt"
	"hash/fnv"
	"strings"

	"github.com/snowguid/snowguid/guid"
)

// Presets are the names that [guid.ParseLayout] knows.
var Presets = []string{"standard", "jssafe", "twitter", "discord", "instagram", "sonyflake", "nsq", "mastodon"}

// LayoutFlag adds -layout to flags.
func LayoutFlag(flags *flag.FlagSet) *guid.Layout {
	l := guid.Standard()
	usage := fmt.Sprintf("the `LAYOUT` of the IDs: %s,\nor one written out like %q (default standard)", strings.Join(Presets, ", "), l)
	flags.Func("layout", usage, func(text string) (err error) {
		l, err = guid.ParseLayout(text)
		return err
	})
	return &l
}

// LayoutName returns a word for l, to name a store with. It is the same however l was spelt.
func LayoutName(l guid.Layout) string {
	for _, name := range Presets {
		if preset, _ := guid.ParseLayout(name); preset.String() == l.String() {
			return name
		}
	}
	h := fnv.New64a()
	h.Write([]byte(l.String()))
	return fmt.Sprintf("layout-%016x", h.Sum64())
}
