package roundtrip

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/snowguid/snowguid/guid"
)

// record has an ID in each position that an encoder treats in its own way.
type record struct {
	ID, Zero   guid.ID
	Set, Unset *guid.ID
	List       []guid.ID
	Names      map[guid.ID]string
}

var sample = record{ID: tweet, Set: new(noFloat), List: ids, Names: map[guid.ID]string{tweet: "first"}}

var encoders = map[string]struct {
	marshal   func(any) ([]byte, error)
	unmarshal func([]byte, any) error
}{
	"json": {json.Marshal, json.Unmarshal},
	"json/v2": {
		func(v any) ([]byte, error) { return jsonv2.Marshal(v) },
		func(data []byte, v any) error { return jsonv2.Unmarshal(data, v) },
	},
	"msgpack": {msgpack.Marshal, msgpack.Unmarshal},
	"gob": {
		func(v any) ([]byte, error) {
			var b bytes.Buffer
			err := gob.NewEncoder(&b).Encode(v)
			return b.Bytes(), err
		},
		func(data []byte, v any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(v) },
	},
}

func TestEncodersCarryAnIDAsDecimalText(t *testing.T) {
	for name, e := range encoders {
		t.Run(name, func(t *testing.T) {
			data, err := e.marshal(sample)
			require.NoError(t, err)
			assert.Contains(t, string(data), "1541815603606036480")
			var got record
			require.NoError(t, e.unmarshal(data, &got))
			assert.Equal(t, sample, got)

			_, err = e.marshal(record{ID: -1})
			require.ErrorIs(t, err, guid.ErrInvalidID)
			damaged := bytes.Replace(data, []byte("15418"), []byte("15x18"), 1)
			require.ErrorIs(t, e.unmarshal(damaged, new(record)), guid.ErrInvalidID)
		})
	}
}

func TestJSONHasStringsAndNull(t *testing.T) {
	for _, name := range []string{"json", "json/v2"} {
		data, err := encoders[name].marshal(sample)
		require.NoError(t, err, name)
		assert.JSONEq(t, `{
			"ID": "1541815603606036480", "Zero": "0", "Set": "9007199254740993", "Unset": null,
			"List": ["1", "12345678", "9007199254740993", "1541815603606036480", "9223372036854775807"],
			"Names": {"1541815603606036480": "first"}
		}`, string(data), name)
	}
}

func TestJSONTakesIntegersExactly(t *testing.T) {
	for _, name := range []string{"json", "json/v2"} {
		var got []guid.ID
		require.NoError(t, encoders[name].unmarshal([]byte(`[1, 12345678, 9007199254740993, 1541815603606036480, 9223372036854775807]`), &got), name)
		assert.Equal(t, ids, got, name)
	}
}

func TestJSONIgnoresTheStringOption(t *testing.T) {
	type tagged struct {
		ID guid.ID `json:"id,string"`
	}
	for _, name := range []string{"json", "json/v2"} {
		data, err := encoders[name].marshal(tagged{tweet})
		require.NoError(t, err, name)
		assert.JSONEq(t, `{"id": "1541815603606036480"}`, string(data), name)
		var got tagged
		require.NoError(t, encoders[name].unmarshal(data, &got), name)
		assert.Equal(t, tagged{tweet}, got, name)
	}
}

func TestEncodersReadIDsStoredAsEightBytes(t *testing.T) {
	for _, name := range []string{"gob", "msgpack"} {
		t.Run(name, func(t *testing.T) {
			var got record
			require.NoError(t, encoders[name].unmarshal(stored(t, "record."+name), &got))
			assert.Equal(t, sample, got)
		})
	}
}
