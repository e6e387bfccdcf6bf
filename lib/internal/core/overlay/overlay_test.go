package overlay

import (
	"encoding/json"
	"reflect"
	"testing"

	"sigs.k8s.io/yaml"
)

var (
	apps   = KindOf("apps/v1", "Deployment")
	core   = KindOf("v1", "Service")
	custom = KindOf("example.com/v1", "Widget")
)

type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func parse(t tester, text string) (object map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &object); err != nil {
		t.Fatalf("%v", err)
	}
	return object
}

func expectSame(t tester, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		left, _ := json.Marshal(got)
		right, _ := json.Marshal(want)
		t.Fatalf("%s\n got: %s\nwant: %s", what, left, right)
	}
}

func TestApply(t *testing.T) {
	const unchanged = "unchanged"
	for name, c := range map[string]struct {
		kind                        Kind
		earlier, wanted, live, want string
	}{
		"a repair keeps foreign fields and elements": {
			kind:   apps,
			wanted: `containers: [{name: web, image: good, env: [{name: A, value: a}]}]`,
			live:   `dnsPolicy: x, containers: [{name: proxy}, {name: web, image: bad, env: [{name: B, value: b}, {name: A, value: z}]}]`,
			want:   `dnsPolicy: x, containers: [{name: proxy}, {name: web, image: good, env: [{name: B, value: b}, {name: A, value: a}]}]`,
		},
		"what is no longer wanted goes, and what is foreign stays": {
			kind:    apps,
			earlier: `replicas: 1, labels: {a: a}, env: [{name: A, value: a}], containers: [{name: old}, {name: web}]`,
			wanted:  `containers: [{name: web}]`,
			live:    `replicas: 3, labels: {a: a, b: b}, env: [{name: A, value: a}, {name: B}], containers: [{name: old, image: x}, {name: web}, {name: proxy}]`,
			want:    `labels: {b: b}, env: [{name: B}], containers: [{name: web}, {name: proxy}]`,
		},
		"a probe goes with its defaults": {
			kind: apps, earlier: `livenessProbe: {exec: {command: [x]}}`, live: `livenessProbe: {exec: {command: [x]}, periodSeconds: 10}`,
		},
		"our elements get our order": {
			kind:   apps,
			wanted: `env: [{name: A}, {name: NEW}, {name: B}]`,
			live:   `env: [{name: B}, {name: THEIRS}, {name: A}]`,
			want:   `env: [{name: A}, {name: THEIRS}, {name: NEW}, {name: B}]`,
		},
		"a port keeps its nodePort when its number is repaired": {
			kind:   core,
			wanted: `spec: {ports: [{name: http, port: 80}]}`,
			live:   `spec: {ports: [{name: http, port: 81, nodePort: 30000}, {name: theirs, port: 90}]}`,
			want:   `spec: {ports: [{name: http, port: 80, nodePort: 30000}, {name: theirs, port: 90}]}`,
		},
		"the only port needs no name": {
			kind: core, wanted: `spec: {ports: [{port: 80}]}`, live: `spec: {ports: [{port: 81, protocol: TCP}]}`, want: `spec: {ports: [{port: 80, protocol: TCP}]}`,
		},
		"one number may serve two protocols": {
			kind:   apps,
			wanted: `ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53}]`,
			live:   `ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]`, want: unchanged,
		},
		"one volume may be mounted twice": {
			kind:   apps,
			wanted: `volumeMounts: [{name: v, mountPath: /a}]`,
			live:   `volumeMounts: [{name: v, mountPath: /b}]`,
			want:   `volumeMounts: [{name: v, mountPath: /b}, {name: v, mountPath: /a}]`,
		},
		"foreign tolerations stay": {
			kind:   apps,
			wanted: `tolerations: [{operator: Exists}]`, live: `tolerations: [{key: theirs}, {operator: Exists}]`, want: unchanged,
		},
		"a list of texts is replaced": {kind: apps, wanted: `args: [a]`, live: `args: [a, b]`, want: `args: [a]`},
		"a list without identities keeps its defaults": {
			kind: apps, wanted: `items: [{path: a, fieldRef: {fieldPath: b}}]`, live: `items: [{path: a, fieldRef: {fieldPath: b, apiVersion: v1}}]`, want: unchanged,
		},
		"a list without identities keeps nothing else": {
			kind: apps, wanted: `items: [{path: a}]`, live: `items: [{path: a, mode: 420}]`, want: `items: [{path: a}]`,
		},
		"a custom kind may have any default, but no further element": {
			kind: custom, wanted: `a: [{b: 1}], c: [{d: [{name: e}]}]`, live: `a: [{b: 1, weight: 1}], c: [{d: [{name: e}, {name: f}]}]`,
			want: `a: [{b: 1, weight: 1}], c: [{d: [{name: e}]}]`,
		},
		"a derived default goes with its source, and another value stays": {
			kind:   apps,
			wanted: `containers: [{name: a, image: "a:latest"}, {name: b, image: "b:latest"}]`,
			live:   `containers: [{name: a, image: "a:1", imagePullPolicy: IfNotPresent}, {name: b, image: "b:1", imagePullPolicy: Never}]`,
			want:   `containers: [{name: a, image: "a:latest"}, {name: b, image: "b:latest", imagePullPolicy: Never}]`,
		},
		"a Pod keeps the defaults that no update can change": {
			kind:   KindOf("v1", "Pod"),
			wanted: `containers: [{name: a, image: "a:latest"}]`,
			live:   `containers: [{name: a, image: "a:1", imagePullPolicy: IfNotPresent}]`,
			want:   `containers: [{name: a, image: "a:latest", imagePullPolicy: IfNotPresent}]`,
		},
		"a list without identities is replaced if it differs": {
			kind: apps, wanted: `items: [{path: a}]`, live: `items: [{path: a}, {path: b}]`, want: `items: [{path: a}]`,
		},
		"a member goes that the server would refuse beside ours": {
			kind:   apps,
			wanted: `strategy: {type: Recreate}, env: [{name: A, value: a}], volumes: [{name: v, emptyDir: {}}], readinessProbe: {grpc: {port: 1}}`,
			live: `strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}, env: [{name: A, valueFrom: {fieldRef: {}}}],
				volumes: [{name: v, hostPath: {path: /}}], readinessProbe: {exec: {}, periodSeconds: 10}`,
			want: `strategy: {type: Recreate}, env: [{name: A, value: a}], volumes: [{name: v, emptyDir: {}}], readinessProbe: {grpc: {port: 1}, periodSeconds: 10}`,
		},
		"the server's spelling of a quantity is no drift": {
			kind: apps, wanted: `limits: {cpu: 0.5, memory: 1024Mi}`, live: `limits: {cpu: 500m, memory: 1Gi}`, want: unchanged,
		},
		"a label is no quantity": {kind: apps, wanted: `labels: {capacity: 1k}`, live: `labels: {capacity: "1000"}`, want: `labels: {capacity: 1k}`},
		"a zero that the server drops is no drift": {
			kind:   apps,
			wanted: `hostNetwork: false, args: [], nodeSelector: {}, minReadySeconds: 0, dnsPolicy: "", replicas: null, env: [{name: A, value: ""}]`,
			live:   `dnsPolicy: ClusterFirst, replicas: 3, env: [{name: A}]`, want: unchanged,
		},
		"such a zero still repairs another value": {
			kind: apps, wanted: `hostNetwork: false, args: []`, live: `hostNetwork: true, args: [a]`, want: `hostNetwork: false, args: []`,
		},
		"a zero with a meaning is set": {
			kind: apps, wanted: `replicas: 0, allowPrivilegeEscalation: false, data: {a: ""}`, want: `replicas: 0, allowPrivilegeEscalation: false, data: {a: ""}`,
		},
		"a custom kind keeps every zero": {kind: custom, wanted: `paused: false, text: "", list: []`, want: `paused: false, text: "", list: []`},
		"a field of another type is replaced": {
			kind: custom, wanted: `a: {b: 1}, c: [{name: d}], e: 1`, live: `a: [1], c: text, e: {f: 1}`, want: `a: {b: 1}, c: [{name: d}], e: 1`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.want == unchanged {
				c.want = c.live
			}
			wanted := c.kind.Clean(parse(t, c.wanted))
			got := c.kind.Apply(parse(t, c.live), wanted, c.kind.Outline(parse(t, c.earlier)))
			expectSame(t, "first", got, parse(t, c.want))
			expectSame(t, "second", c.kind.Apply(got, wanted, c.kind.Outline(wanted)), got)
		})
	}
}

// Users' objects hold this text, so every later release must read it so. Never edit it.
func TestStoredOutline(t *testing.T) {
	const stored = `{"metadata":{"labels":{"a":true}},"spec":{"args":true,"env":[{"name":"A","value":true}],"items":[{"path":true}],` +
		`"ports":[{"name":"http","port":80,"targetPort":true}]}}`
	const ours = `metadata: {labels: {a: secret}}, spec: {args: [secret], env: [{name: A, value: secret}], items: [{path: secret}],
		ports: [{name: http, port: 80, targetPort: 8080}]}`
	written, _ := json.Marshal(core.Outline(parse(t, ours)))
	expectSame(t, "outline", string(written), stored)

	live := parse(t, ours)
	Members(live, "metadata", "labels")["b"] = "theirs"
	expectSame(t, "rest", core.Apply(live, nil, parse(t, stored[1:len(stored)-1])), parse(t, `metadata: {labels: {b: theirs}}`))
}
