package bench

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookset/hookset/tests/internal/fleet"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// BenchmarkSecrets is each operator's memory with one binding on 1,000 Secrets of 30 KB, after its first run and ten more.
func BenchmarkSecrets(b *testing.B) {
	c := testcluster.Start(b)
	must(b, fleet.Each(1000, func(i int) error {
		ref, data := testcluster.Secret("default", fmt.Sprint("secret-", i)), make([]byte, 30_000)
		_, _ = rand.Read(data) // it never fails
		secret := object(b, ref, "data: {key: "+base64.StdEncoding.EncodeToString(data)+"}")
		_, err := c.Resource(ref).Create(b.Context(), secret, metav1.CreateOptions{})
		return err
	}))
	for _, name := range operators {
		b.Run(name, func(b *testing.B) {
			fmt.Println()
			for _, shown := range []string{`"jqFilter": ".metadata.name", "keepFullObjectsInMemory": false`, `"jqFilter": "{metadata, data}", "keepFullObjectsInMemory": false`, `"name": "whole"`} {
				script := programs.WriteFile(b, filepath.Join(b.TempDir(), "hook"),
					"#!/bin/sh\n"+`[ "$1" != --config ] || echo '{"configVersion": "v1", "kubernetes": [{"kind": "Secret", "group": "g", `+shown+`}]}'`)
				op := testoperator.ScriptsUnder(b, name, c.AdminKubeconfig, map[string]string{"hook": script}).With(strings.Fields(*tuning)...).Start()
				for run := 1; run <= 11; run++ {
					testcluster.Eventually(b, "a run", func() bool { return op.CountRuns("") >= run })
					c.Create(testcluster.Secret("default", strings.ToLower(rand.Text())), "{}")
				}
				fmt.Printf("%s, %s: %.0f MB\n", name, shown, op.PeakMegabytes())
				op.Kill()
			}
		})
	}
}
