package recipes

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
)

type Typed[K interface{ Prefix() string }] struct{ ID guid.ID }

func (Typed[K]) prefix() string                  { return (*new(K)).Prefix() }
func (t Typed[K]) String() string                { return t.prefix() + t.ID.String() }
func (t Typed[K]) MarshalText() ([]byte, error)  { return t.ID.AppendText([]byte(t.prefix())) }
func (t *Typed[K]) UnmarshalText(b []byte) error { return t.UnmarshalParam(string(b)) }
func (t Typed[K]) Value() (driver.Value, error)  { return t.ID.Value() }
func (t *Typed[K]) Scan(src any) error           { return t.ID.Scan(src) }

func (t *Typed[K]) UnmarshalParam(s string) error {
	digits, ok := strings.CutPrefix(s, t.prefix())
	if !ok {
		return fmt.Errorf("%w: no %s prefix", guid.ErrInvalidID, t.prefix())
	}
	return t.ID.UnmarshalText([]byte(digits))
}

type msg struct{}

func (msg) Prefix() string { return "msg_" }

type MessageID = Typed[msg]

type usr struct{}

func (usr) Prefix() string { return "usr_" }

func TestTypedIDKeepsItsPrefixInJSONAndIsANumberInSQL(t *testing.T) {
	want := MessageID{1<<53 + 1}
	text, err := json.Marshal(want)
	require.NoError(t, err)
	assert.JSONEq(t, `"msg_9007199254740993"`, string(text))
	assert.Equal(t, "msg_9007199254740993", want.String())
	var got MessageID
	require.NoError(t, json.Unmarshal(text, &got))
	assert.Equal(t, want, got)
	require.ErrorIs(t, json.Unmarshal(text, new(Typed[usr])), guid.ErrInvalidID)
	for _, bad := range []string{`5`, `"5"`, `"msg_"`, `"msg_-5"`, `{"ID":"5"}`} {
		require.Error(t, json.Unmarshal([]byte(bad), &got), bad)
	}

	require.NoError(t, sqltest.SQLite(t).DB.QueryRow("SELECT ? + 1", want).Scan(&got))
	assert.Equal(t, want.ID+1, got.ID)
}

// echoPath answers with the ID that gin has bound.
func echoPath[ID guid.ID | MessageID](c *gin.Context) {
	var path struct {
		ID ID `uri:"id"`
	}
	if c.BindUri(&path) == nil {
		c.JSON(http.StatusOK, path.ID)
	}
}

func TestGinBindsOnlyAnIDOfTheRightKind(t *testing.T) {
	gin.SetMode(gin.TestMode)
	router := gin.New()
	router.GET("/plain/:id", echoPath[guid.ID])
	router.GET("/typed/:id", echoPath[MessageID])
	for path, want := range map[string]string{
		"/plain/9007199254740993": `200 "9007199254740993"`, "/plain/-5": "400 ", "/plain/+5": "400 ",
		"/typed/msg_5": `200 "msg_5"`, "/typed/5": "400 ", "/typed/usr_5": "400 ", "/typed/msg_": "400 ",
	} {
		w := httptest.NewRecorder()
		router.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		assert.Equal(t, want, fmt.Sprint(w.Code, " ", w.Body), path)
	}
}
