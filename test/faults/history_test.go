package faults

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// followHistory hands each world every change in its namespace, in the order in which they were
// stored. It reads etcd, since the API's watches give no order between kinds, and lose changes
// across a restart.
func (p *plane) followHistory(t *testing.T) {
	everyKey := map[string][]byte{"key": []byte("/registry/"), "range_end": []byte("/registry0")}
	reply := p.callEtcd(t, "v3/watch", map[string]any{"create_request": everyKey})
	var following sync.WaitGroup
	t.Cleanup(func() { following.Wait(); reply.Body.Close() })
	stream := json.NewDecoder(reply.Body)
	must(t, stream.Decode(new(any))) // The watch has begun.
	following.Go(func() {
		if err := p.deliver(stream); t.Context().Err() == nil {
			t.Errorf("following etcd: %v", err)
		}
	})
}

func (p *plane) deliver(stream *json.Decoder) error {
	decoder := serializer.NewCodecFactory(p.admin.Scheme()).UniversalDeserializer()
	for {
		var message struct {
			Result struct {
				Events []struct {
					KV struct {
						Key, Value []byte
						Revision   int64 `json:"mod_revision,string"`
					}
				}
			}
		}
		if err := stream.Decode(&message); err != nil {
			return err
		}
		for _, event := range message.Result.Events {
			p.followed.Store(event.KV.Revision)
			key := strings.TrimPrefix(string(event.KV.Key), "/registry/")
			parts := strings.Split(key, "/")
			w := worldOf(parts[max(len(parts)-2, 0)])
			if w == nil || parts[0] == "events" || parts[0] == "leases" {
				continue
			}
			if len(event.KV.Value) == 0 {
				w.change(key, nil)
				continue
			}
			object, _, err := decoder.Decode(event.KV.Value, nil, nil)
			if err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
			w.change(key, object.(client.Object))
		}
	}
}

// compact discards the history that has been followed. Another seed may have just done the same.
func (p *plane) compact(t *testing.T) {
	reply := p.callEtcd(t, "v3/kv/compaction", map[string]any{"revision": p.followed.Load()})
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusOK {
		tally.add("fault: a compaction")
	}
}

// callEtcd uses the JSON gateway of the plane's etcd.
func (p *plane) callEtcd(t *testing.T, path string, query any) *http.Response {
	body, err := json.Marshal(query)
	must(t, err)
	url := p.env.ControlPlane.Etcd.URL.JoinPath(path).String()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
	must(t, err)
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	must(t, err)
	return reply
}
