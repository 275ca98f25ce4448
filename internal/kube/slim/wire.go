// Package slim reads Pods without the bulk that the operator never looks at.
//
// Three quarters of a Pod are its managed fields, scripts, probes and volumes. The cache would drop them anyway, but
// decoding them first was the largest cost of a large cluster. So they are cut out of the bytes.
package slim

import (
	"encoding/binary"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// cuts says what to cut from a message. A field that maps to nil goes whole, and one that is not named stays whole.
type cuts map[protowire.Number]cuts

var (
	containerCuts = cutsOf[corev1.Container](map[string]cuts{
		"Command": nil, "Args": nil, "Ports": nil, "Resources": nil, "VolumeMounts": nil, "Lifecycle": nil,
		"LivenessProbe": nil, "ReadinessProbe": nil, "StartupProbe": nil, "SecurityContext": nil,
	})
	podCuts = cutsOf[corev1.Pod](map[string]cuts{
		"ObjectMeta": cutsOf[metav1.ObjectMeta](map[string]cuts{"ManagedFields": nil}),
		"Spec": cutsOf[corev1.PodSpec](map[string]cuts{
			"Containers": containerCuts, "InitContainers": containerCuts, "Volumes": nil, "Affinity": nil, "Tolerations": nil,
		}),
	})
	// envelopes holds the cuts for a reply that starts with these bytes.
	envelopes = map[string]cuts{
		envelopeOf("Pod"):     cutsOf[runtime.Unknown](map[string]cuts{"Raw": podCuts}),
		envelopeOf("PodList"): cutsOf[runtime.Unknown](map[string]cuts{"Raw": cutsOf[corev1.PodList](map[string]cuts{"Items": podCuts})}),
	}
)

// magic starts each object that the API server sends as protobuf.
const magic = "k8s\x00"

// cutsOf takes the fields' numbers from their tags, which read like "bytes,3,rep,name=command".
func cutsOf[Message any](byName map[string]cuts) cuts {
	byNumber := cuts{}
	for name, within := range byName {
		field, _ := reflect.TypeFor[Message]().FieldByName(name)
		number, _ := strconv.ParseInt(strings.Split(field.Tag.Get("protobuf"), ",")[1], 10, 32)
		byNumber[protowire.Number(number)] = within
	}
	return byNumber
}

func envelopeOf(kind string) string {
	typeMeta, _ := (&runtime.TypeMeta{APIVersion: "v1", Kind: kind}).Marshal() // Two strings always encode.
	return string(protowire.AppendBytes(protowire.AppendTag([]byte(magic), 1, protowire.BytesType), typeMeta))
}

// cut returns a Pod, or a list of them, without its bulk. Anything else stays as it is.
func cut(data []byte) []byte {
	for start, c := range envelopes {
		if len(data) >= len(start) && string(data[:len(start)]) == start {
			return c.apply(append(make([]byte, 0, len(data)/4), magic...), data[len(magic):])
		}
	}
	return data
}

// apply appends what stays of a message. What it cannot read stays, for the decoder to complain of.
func (c cuts) apply(out, message []byte) []byte {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		field := message[:size]
		message = message[size:]
		switch within, named := c[number]; {
		case !named || kind != protowire.BytesType:
			out = append(out, field...)
		case within != nil:
			_, _, tagSize := protowire.ConsumeTag(field)
			content, _ := protowire.ConsumeBytes(field[tagSize:])
			out = append(out, field[:tagSize]...)
			start := len(out)
			out = within.apply(out, content)
			var length [binary.MaxVarintLen64]byte
			out = slices.Insert(out, start, binary.AppendUvarint(length[:0], uint64(len(out)-start))...)
		}
	}
	return append(out, message...)
}
