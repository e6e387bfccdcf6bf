package main

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookset/hookset/lib/hooktest"
)

func TestALeaseEndsOnceTheAPIAgrees(t *testing.T) {
	var tries atomic.Int32
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if tries.Add(1) <= 2 || r.URL.Path != "/default/demo" || r.Header.Get("Authorization") != "Bearer test-token" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer api.Close()

	result := hooktest.Scenario{
		State:    []string{"testdata/state.yaml"}, // a lease that ends at 13:00
		Now:      time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC),
		Settings: []string{"API_URL=" + api.URL, "API_TOKEN=test-token"},
		Online:   true,
		Then: []hooktest.Step{
			{Advance: time.Hour},   // the first try fails
			{Advance: time.Second}, // and so does the second
			{Advance: time.Second}, // the wait is now two seconds
			{Advance: time.Second},
		},
	}.Run(t)

	if !result.After(3).Object("ConfigMap default/demo").Exists() {
		t.Error("the lease is gone before the API has agreed")
	}
	if result.Object("ConfigMap default/demo").Exists() || tries.Load() != 3 {
		t.Errorf("want the lease gone after 3 tries, but there were %d", tries.Load())
	}
}
