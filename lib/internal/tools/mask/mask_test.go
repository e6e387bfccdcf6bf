package mask

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

const password = "planted-password"

func secret() kube.Object {
	o := kube.NewObject("v1", "Secret", "database")
	o.Object["data"] = map[string]any{"password": base64.StdEncoding.EncodeToString([]byte(password))}
	return o
}

func TestLearntCredentialIsHiddenWhereverItShows(t *testing.T) {
	m := New()
	tooltest.Equal(t, m.Text(password), password)
	m.LearnObject(secret(), m.ForObject(secret()))
	tooltest.Equal(t, m.Text("database has "+password), "database has ***")
	tooltest.Equal(t, m.Object(secret().Object)["data"], "map[password:***]")
	tooltest.Equal(t, m.Metric(program.Entry{"labels": map[string]any{"a": password}}), "map[labels:map[a:***]]")
	tooltest.Equal(t, m.Operation(program.Entry{"apiVersion": "v1", "kind": "Secret", "jqFilter": ".data.a = 1"})["jqFilter"], Stars)
	tooltest.Equal(t, (*Masker)(nil).Object(secret().Object), fmt.Sprint(secret().Object))
}

func TestChangeOfAHiddenValueStillShows(t *testing.T) {
	m := New()
	data := func(a, b string) map[string]any { return map[string]any{"data": map[string]any{"a": a, "b": b}} }
	hidden := m.Hide(View{Value: data("MQ==", "Mg=="), Other: data("MQ==", "Mw=="), Suffix: " (after)", Policies: m.ForKind("v1", "secrets")})
	tooltest.Equal(t, hidden, "map[data:map[a:*** b:*** (after)]]")
}

func TestOnlyAHookThatHasDescribedItselfDecidesWhatIsSensitive(t *testing.T) {
	watch := protocol.Watched{Permission: protocol.Permission{APIVersion: "example.com/v1", Kind: "Account"}, Sensitive: [][]string{{"spec", "pin"}}}
	h := &program.Hook{Description: protocol.Description{Watches: []protocol.Watched{watch}}}
	account := map[string]any{"apiVersion": "example.com/v2", "kind": "Account", "spec": map[string]any{"pin": "1234", "owner": "a"}}
	tooltest.Equal(t, New(h).Object(account)["spec"], "map[owner:a pin:1234]")
	h.Described = true
	tooltest.Equal(t, New(h).Object(account)["spec"], "map[owner:a pin:***]")
}
