package redisstore

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/snowguid/snowguid/internal/pool"
)

const inherited = "was:" // starts the field of a record from before the latest fence

// encode puts the holder inside the owner's word, where format 1 allows only letters and digits.
func encode(r pool.Record) string {
	text := digits(r.Mark) + " " + digits(r.Floor) + " " + r.Token
	if r.Token != "" {
		text += "x" + hex.EncodeToString([]byte(r.Holder))
	}
	return text
}

func decode(worker int64, text string) pool.Record {
	mark, rest, _ := strings.Cut(text, " ")
	floor, owner, whole := strings.Cut(rest, " ")
	token, holder, _ := strings.Cut(owner, "x")
	name, err := hex.DecodeString(holder)
	r := pool.Record{Worker: worker, Exists: true, Mark: number(mark), Floor: number(floor), Token: token, Holder: string(name)}
	if !whole || err != nil || min(r.Mark, r.Floor) < 0 {
		r = pool.Record{Worker: worker, Exists: true, Damaged: true}
	}
	return r
}

// decodeAll reads pairs of field and value. A worker's own field hides its inherited one.
func decodeAll(fields []string) map[int64]pool.Record {
	records := make(map[int64]pool.Record, len(fields)/2)
	for i := 0; i < len(fields); i += 2 {
		name, old := strings.CutPrefix(fields[i], inherited)
		worker := number(name)
		if worker < 0 || old && records[worker].Exists {
			continue
		}
		r := decode(worker, fields[i+1])
		if r.Inherited = old && !r.Damaged; !old {
			r.Version = "=" + fields[i+1]
		}
		records[worker] = r
	}
	return records
}

func digits(n int64) string { return strconv.FormatInt(n, 10) }

// number reads what digits wrote, and is -1 for anything else.
func number(text string) int64 {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return -1
	}
	return int64(n)
}
