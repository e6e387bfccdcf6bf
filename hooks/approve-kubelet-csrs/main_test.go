package main

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/hooktest"
)

func stateOf(t *testing.T, kubelets ...*kubelet) string {
	var objects []json.RawMessage
	for _, k := range kubelets {
		objects = append(objects, k.objects(t)...)
	}
	state, _ := json.Marshal(objects)
	return string(state)
}

func isApprovedIn(result hooktest.Result, k *kubelet) bool {
	return result.Object("CertificateSigningRequest "+k.id).Get(`status.conditions.#(reason=="HooksetApproved").[type,status]`).Raw == `["Approved","True"]`
}

func TestEachRule(t *testing.T) {
	hooks := []string{hooktest.Build(t, ".")}
	for _, v := range slices.Concat(harmless, lookalikes, flaws) {
		t.Run(v.name, func(t *testing.T) {
			k := newKubelet(1)
			v.apply(k)
			result := hooktest.Scenario{Hooks: hooks, Settings: policySettings, Objects: stateOf(t, k)}.Run(t)
			if isApprovedIn(result, k) != (v.reason == "") || (v.reason != "" && len(result.Operations()) > 0) {
				t.Errorf("the hook asks for %v, and logs:\n%s", result.Operations(), result.Log())
			}
			if kept := result.Object("CertificateSigningRequest " + k.id).Get("status.conditions.0.type").Str; len(k.conditions) > 0 && kept != k.conditions[0]["type"] {
				t.Errorf("the first condition has become %s", kept)
			}
			for _, reason := range reasons {
				count, isReported := result.Metrics()[`hookset_csr_pending{reason="`+reason+`"}`]
				isLogged := strings.Contains(result.Log(), `reason="`+reason+`"`)
				if !isReported || (count == 1) != (reason == v.reason) || isLogged != (reason == v.reason) {
					t.Errorf("%s has the count %v, and the log is:\n%s", reason, count, result.Log())
				}
			}
		})
	}
}

// A backlog of requests, each with a random mix of harmless traits and of flaws, is there before the operator starts.
func TestOnlyFlawlessRequestsAreApproved(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	combinable := slices.DeleteFunc(slices.Clone(flaws), func(v variant) bool { return v.isUnique })
	var kubelets []*kubelet
	applied := map[*kubelet][]string{}
	isFlawed := map[*kubelet]bool{}
	for number := range 1000 {
		k := newKubelet(number)
		kubelets = append(kubelets, k)
		// The flaws come last, so that nothing mends one.
		for _, pool := range [][]variant{harmless, combinable} {
			for range random.IntN(4) {
				v := pool[random.IntN(len(pool))]
				v.apply(k)
				applied[k] = append(applied[k], v.name)
				isFlawed[k] = isFlawed[k] || v.reason != ""
			}
		}
	}
	result := hooktest.Scenario{Settings: policySettings, Objects: stateOf(t, kubelets...)}.Run(t)
	for _, k := range kubelets {
		if isApprovedIn(result, k) == isFlawed[k] {
			t.Errorf("%s with %q: approved is %v", k.id, applied[k], isFlawed[k])
		}
	}
	if approved := len(result.Operations()); approved < 100 || approved > 900 {
		t.Errorf("%d are approved, so the requests do not vary enough", approved)
	}
}

func TestAnAddressThatComesLaterBringsTheApproval(t *testing.T) {
	k := newKubelet(1)
	k.template.IPAddresses = append(k.template.IPAddresses, net.ParseIP("10.9.9.9"))
	before := stateOf(t, k)
	k.addresses = append(k.addresses, "10.9.9.9")
	result := hooktest.Scenario{Settings: policySettings, Objects: before, Then: []hooktest.Step{{Apply: gjson.Get(stateOf(t, k), "1").Raw}}}.Run(t)
	if isApprovedIn(result.After(0), k) || !isApprovedIn(result.After(1), k) || !strings.Contains(result.Log(), "10.9.9.9 is not among") {
		t.Errorf("the hook asks for %v, and logs:\n%s", result.Operations(), result.Log())
	}
}

func TestANameAfterAnIPNeedsThatIP(t *testing.T) {
	hooks := []string{hooktest.Build(t, ".")}
	settings := []string{"HOOKSET_CSR_IP_RANGES=10.0.0.0/8,203.0.113.0/24", "HOOKSET_CSR_DNS_NAMES={name},ec2-{ip}.example.com"}
	for ip, want := range map[string]bool{"203.0.113.9": true, "203.0.113.10": false} {
		k := newKubelet(1)
		k.claimName("ec2-203-0-113-9.example.com")
		k.claimIP(ip)
		result := hooktest.Scenario{Hooks: hooks, Settings: settings, Objects: stateOf(t, k)}.Run(t)
		if got := isApprovedIn(result, k); got != want {
			t.Errorf("beside %s, approved is %v", ip, got)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("10.0.0.0/8, fd00::1,", "node")
	f.Add("{name}.Example.com,{name}", "a.svc")
	f.Add("{short},ip-{ip}.{short}", "kubernetes.a")
	f.Fuzz(func(t *testing.T, text, node string) {
		ranges, _ := parseRanges(text)
		for _, prefix := range ranges {
			if again, err := parseRanges(prefix.String()); err != nil || again[0] != prefix || !prefix.Contains(prefix.Addr().Unmap()) {
				t.Errorf("%s reads back as %v, %v", prefix, again, err)
			}
		}
		patterns, _ := parsePatterns(text)
		for _, pattern := range patterns {
			name := expand(pattern, node, "")
			isUnsafe := strings.ContainsAny(name, "*{} ") || strings.Contains("."+name+".", ".svc.") || net.ParseIP(name) != nil
			if isUnsafe && (policy{patterns: patterns}).checkNames(claim{node: node, names: []string{name}}) == nil {
				t.Errorf("%q lets %q pass", pattern, name)
			}
		}
	})
}

// The input is the request's DER, since most changes to a PEM text only break its base64.
func FuzzRequest(f *testing.F) {
	for _, emails := range [][]string{nil, {"a@example.com"}} {
		k := newKubelet(1)
		k.extend(19, struct{}{})
		k.template.EmailAddresses = emails
		f.Add(parseRequest(gjson.GetBytes(k.objects(f)[0], "spec.request").Str).Raw)
	}
	f.Fuzz(func(t *testing.T, der []byte) {
		block := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
		request := parseRequest(base64.StdEncoding.EncodeToString(block))
		if request != nil && checkExtensions(request) == nil && len(request.EmailAddresses)+len(request.URIs) > 0 {
			t.Error("it passes with", request.EmailAddresses, request.URIs)
		}
	})
}

func TestRecordings(t *testing.T) { hooktest.Replay(t, ".", "testdata/recordings") }
