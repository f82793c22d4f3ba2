package recipes

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/bufbuild/protocompile"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3gen"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/snowguid/snowguid/guid"
)

var idsAreStrings = openapi3gen.SchemaCustomizer(
	func(_ string, t reflect.Type, _ reflect.StructTag, s *openapi3.Schema) error {
		if t == reflect.TypeFor[guid.ID]() {
			s.Type, s.Format, s.Pattern = &openapi3.Types{"string"}, "", "^[0-9]{1,19}$"
		}
		return nil
	})

type apiMessage struct {
	ID       guid.ID   `json:"id"`
	ReplyTo  *guid.ID  `json:"replyTo"`
	Mentions []guid.ID `json:"mentions"`
}

var apiMessages = []apiMessage{
	{ID: 1<<63 - 1, ReplyTo: new(guid.ID(1<<53 + 1)), Mentions: []guid.ID{1, 1541815603606036481}},
	{ID: 1, Mentions: []guid.ID{2}},
}

func TestOpenAPISchemaMatchesTheJSON(t *testing.T) {
	plain, err := openapi3gen.NewSchemaRefForValue(apiMessage{}, nil)
	require.NoError(t, err)
	fixed, err := openapi3gen.NewSchemaRefForValue(apiMessage{}, nil, idsAreStrings)
	require.NoError(t, err)
	require.NoError(t, fixed.Validate(t.Context(), openapi3.EnableSchemaFormatValidation()))

	for _, m := range apiMessages {
		data, err := json.Marshal(m)
		require.NoError(t, err)
		var body any
		require.NoError(t, json.Unmarshal(data, &body))
		require.ErrorContains(t, plain.Value.VisitJSON(body), "must be an integer")
		require.NoError(t, fixed.Value.VisitJSON(body))
	}
	for _, bad := range []any{1.0, "", "-1", "12a", "10000000000000000000", nil} {
		assert.Error(t, fixed.Value.VisitJSON(map[string]any{"id": bad}), "%#v", bad)
	}
}

func TestProtobufWritesTheSameJSON(t *testing.T) {
	source := map[string]string{"chat.proto": block(t, "OpenAPI and protobuf", "proto")}
	compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(source)}}
	files, err := compiler.Compile(t.Context(), "chat.proto")
	require.NoError(t, err)
	message := files[0].Messages().ByName("Message")

	for _, want := range apiMessages {
		data, err := json.Marshal(want)
		require.NoError(t, err)
		sent, received := dynamicpb.NewMessage(message), dynamicpb.NewMessage(message)
		require.NoError(t, protojson.Unmarshal(data, sent))
		wire, err := proto.Marshal(sent)
		require.NoError(t, err)
		require.NoError(t, proto.Unmarshal(wire, received))
		assert.Equal(t, int64(want.ID), received.Get(message.Fields().ByName("id")).Interface())

		data, err = protojson.Marshal(received)
		require.NoError(t, err)
		assert.Contains(t, string(data), `"`+want.ID.String()+`"`)
		var got apiMessage
		require.NoError(t, json.Unmarshal(data, &got))
		assert.Equal(t, want, got)
	}
}
