package apiserver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
)

// registry starts the key of every object.
const registry = "/registry/"

// A store is etcd, through its JSON gateway.
type store struct{ client *http.Client }

func newStore(socket string) store {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	return store{&http.Client{Transport: &http.Transport{DialContext: dial, MaxIdleConnsPerHost: writers}}}
}

func (s store) close() { s.client.CloseIdleConnections() }

type storeRequest struct {
	Key            []byte `json:"key"`
	Value          []byte `json:"value,omitempty"`
	RangeEnd       []byte `json:"range_end,omitempty"`
	KeysOnly       bool   `json:"keys_only,omitempty"`
	MinModRevision int64  `json:"min_mod_revision,omitempty"`
}

type storeResponse struct {
	Header struct {
		Revision int64 `json:"revision,string"`
	} `json:"header"`
	Entries []struct {
		Key []byte `json:"key"`
	} `json:"kvs"`
	// Count is of all keys in the range, whatever their revision.
	Count int64 `json:"count,string"`
}

func (s store) call(ctx context.Context, method string, asked storeRequest) (answer storeResponse, _ error) {
	body, err := json.Marshal(asked)
	if err != nil {
		return answer, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost/v3/kv/"+method, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return answer, fmt.Errorf("etcd does not answer: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	if body, err = io.ReadAll(response.Body); err != nil {
		return answer, err
	}
	if response.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("etcd answers %s: %.200s", response.Status, body)
	}
	err = json.Unmarshal(body, &answer)
	return answer, err
}

// revision grows with every write.
func (s store) revision(ctx context.Context) (int64, error) {
	answer, err := s.call(ctx, "range", storeRequest{Key: []byte(registry)})
	return answer.Header.Revision, err
}

func (s store) put(ctx context.Context, key string, value []byte) error {
	_, err := s.call(ctx, "put", storeRequest{Key: []byte(key), Value: value})
	return err
}

// writtenAfter lists the keys of the objects that were created or changed after a revision.
func (s store) writtenAfter(ctx context.Context, revision int64) (storeResponse, error) {
	const pastRegistry = "/registry0" // the character 0 follows the slash
	return s.call(ctx, "range", storeRequest{Key: []byte(registry), RangeEnd: []byte(pastRegistry), KeysOnly: true, MinModRevision: revision + 1})
}
