package fielddiff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

func compare(before, after string) *List {
	l := &List{
		Hides: func(keys []string) bool { return len(keys) > 0 && keys[0] == "secret" },
		Sweep: func(text string) string { return strings.ReplaceAll(text, "planted", Mask) },
	}
	l.Add(nil, before, after)
	return l
}

func TestChanges(t *testing.T) {
	for _, test := range []struct{ before, after, want string }{
		{`{"a":1,"b":{"c":"\u003c","d":null}}`, `{"b":{"c":"<"},"a":1}`, ``},
		{`{"metadata":{"resourceVersion":"1","generation":1,"managedFields":[1]}}`, `{"metadata":{"resourceVersion":"2"}}`, ``},
		{`{"a":9007199254740993}`, `{"a":9007199254740992}`, `a 9007199254740993 9007199254740992`},
		{`{"a":{"b":1}}`, `{"c":[true]}`, `c[0] null true; a.b 1 null`},
		{`{"a":{"b":1}}`, `{"a":"text"}`, `a.b 1 null; a null "text"`},
		{`{"a":{"b":1}}`, `{"a":{}}`, `a.b 1 null`},
		{`{}`, `{"a":[]}`, `a null []`},
		{`{"l":[{"k":1,"v":1},{"k":2},{"k":3,"v":3}]}`, `{"l":[{"v":1,"k":1},{"v":3,"k":3}]}`, `l[1].k 2 null`},
		{`{"l":["a","c"]}`, `{"l":["a","b","c"]}`, `l[1] null "b"`},
		{`{"l":[{"s":"False"}]}`, `{"l":[{"s":"True"}]}`, `l[0].s "False" "True"`},
		{`{"secret":{"a":"1","l":[2]}}`, `{"secret":{"a":"2"}}`, `secret.a "***" "***"; secret.l[0] "***" null`},
		{`{"url":"db://u:earlier"}`, `{"url":"db://u:planted"}`, `url "***" "***"`},
		{Unknown, `{"a":{"b":null,"c":[1]}}`, `a.b  null; a.c[0]  1`},
	} {
		var changes []string
		for _, change := range gjson.ParseBytes(compare(test.before, test.after).JSON()).Array() {
			changes = append(changes, change.Get("field").Str+" "+change.Get("old").Raw+" "+change.Get("new").Raw)
		}
		tooltest.Equal(t, strings.Join(changes, "; "), test.want)
	}
}

func TestLargeAndDeepChangesAreCounted(t *testing.T) {
	var members []string
	for i := range 1000 {
		members = append(members, fmt.Sprintf(`"k%d":%q`, i, strings.Repeat("x", i)))
	}
	l := compare("", "{"+strings.Join(members, ",")+"}")
	tooltest.Equal(t, len(l.JSON()) <= maxList+2 && gjson.ValidBytes(l.JSON()), "true")
	tooltest.Equal(t, int(gjson.GetBytes(l.JSON(), "#").Int())+l.Omitted, "1000")

	l = compare("", `{"secret":`+strings.Repeat("[", 5000)+"1"+strings.Repeat("]", 5000)+"}")
	tooltest.Equal(t, fmt.Sprint(string(l.JSON()), l.Omitted), "[]1")
}
