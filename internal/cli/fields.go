package cli

import (
	"strconv"
	"time"

	"github.com/snowguid/snowguid/guid"
)

// TimeFormat is RFC 3339 with milliseconds, always of one length.
const TimeFormat = "2006-01-02T15:04:05.000Z07:00"

// Fields writes what IDs hold, a line each.
type Fields struct {
	Layout guid.Layout
	JSON   bool

	// Neighbouring IDs mostly share a time, and formatting it is the dearest step.
	time     time.Time
	timeText []byte
}

// labels are what stands between the fields of a line. No field needs escaping.
type labels struct{ id, time, worker, sequence, end string }

var (
	textLabels = labels{"", " ", " worker=", " sequence=", "\n"}
	jsonLabels = labels{`{"id":"`, `","time":"`, `","worker":`, `,"sequence":`, "}\n"}
)

// Append appends id's line to b.
func (f *Fields) Append(b []byte, id guid.ID) ([]byte, error) {
	parts, err := f.Layout.Decode(id)
	if err != nil {
		return b, err
	}
	if !parts.Time.Equal(f.time) {
		f.time, f.timeText = parts.Time, parts.Time.AppendFormat(f.timeText[:0], TimeFormat)
	}
	labels := &textLabels
	if f.JSON {
		labels = &jsonLabels
	}
	b = strconv.AppendInt(append(b, labels.id...), int64(id), 10)
	b = append(append(b, labels.time...), f.timeText...)
	b = strconv.AppendInt(append(b, labels.worker...), parts.Worker, 10)
	b = strconv.AppendInt(append(b, labels.sequence...), parts.Sequence, 10)
	return append(b, labels.end...), nil
}
