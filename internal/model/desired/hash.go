package desired

import (
	"encoding/json"
	"reflect"
	"strings"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// HashVersion starts every SpecHash and UpgradeHash. Hashes of different versions say nothing about each other.
const HashVersion = "v1:"

// unhashed holds the paths of the fields that can change without new Pods.
var unhashed = map[string]bool{
	".suspend": true, ".managedBy": true, ".upgradeStrategy": true,
	".headGroupSpec.template.spec.tolerations":        true,
	".headGroupSpec.template.spec.schedulingGates":    true,
	".workerGroupSpecs.template.spec.tolerations":     true,
	".workerGroupSpecs.template.spec.schedulingGates": true,
	".workerGroupSpecs.replicas":                      true,
	".workerGroupSpecs.minReplicas":                   true,
	".workerGroupSpecs.maxReplicas":                   true,
	".workerGroupSpecs.scaleStrategy":                 true,
	".workerGroupSpecs.suspend":                       true,
}

// defaults holds the values that hash the same as an absent field: what a CRD fills in, and switches that are
// off. The key is the last two steps of the field's path.
var defaults = map[string]any{
	".enableInTreeAutoscaling": false, "headGroupSpec.enableIngress": false,
	"tlsOptions.enabled": false, "authOptions.enableK8sTokenAuth": false,
	"workerGroupSpecs.numOfHosts": int64(1), "workerGroupSpecs.priority": int64(0),
	"ports.protocol": "TCP", "grpc.service": "", "fileKeyRef.optional": false,
	"azureDisk.cachingMode": "ReadWrite", "azureDisk.fsType": "ext4", "azureDisk.kind": "Shared",
	"azureDisk.readOnly": false, "iscsi.iscsiInterface": "default",
	"rbd.pool": "rbd", "rbd.user": "admin", "rbd.keyring": "/etc/ceph/keyring",
	"scaleIO.fsType": "xfs", "scaleIO.storageMode": "ThinProvisioned",
}

// SpecHash returns a digest of what upgradeStrategy Recreate watches.
//
// A changed digest deletes every Pod, so it covers only what the user said: fields that a later Go
// type adds, and the defaults that a CRD fills in, leave it as it is.
func SpecHash(spec *rayv1.RayClusterSpec) string {
	// Maps, lists and scalars always encode, and with sorted keys.
	text, _ := json.Marshal(canonicalSpec(spec))
	return HashVersion + digest(string(text), 16)
}

func canonicalSpec(spec *rayv1.RayClusterSpec) any {
	if policy := spec.NetworkPolicy; policy != nil && policy.Mode == "" {
		// An empty networkPolicy, unlike other empty objects, has an effect. Its default is filled in so that
		// it is hashed.
		spec = spec.DeepCopy()
		spec.NetworkPolicy.Mode = rayv1.NetworkDenyAll
	}
	return canonical(reflect.ValueOf(spec), "")
}

// canonical returns v as plain maps, lists and scalars, or nil if it is empty.
func canonical(v reflect.Value, path string) any {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return nil
		}
		return canonical(v.Elem(), path)
	case reflect.Struct:
		if scalar, ok := v.Interface().(json.Marshaler); ok { // a Quantity, IntOrString or Time
			text, _ := scalar.MarshalJSON()
			return string(text)
		}
		fields := map[string]any{}
		addFields(fields, v, path)
		return unlessEmpty(fields, len(fields))
	case reflect.Map:
		entries := map[string]any{}
		for key, value := range v.Seq2() {
			entries[key.String()] = canonical(value, path)
		}
		return unlessEmpty(entries, len(entries))
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = canonical(v.Index(i), path)
		}
		return unlessEmpty(items, len(items))
	case reflect.String:
		return v.String()
	case reflect.Int, reflect.Int32, reflect.Int64:
		return v.Int()
	default:
		return v.Interface()
	}
}

// addFields adds a struct's fields that are not zero. A pointer to zero is added, since runAsUser: 0 has an effect.
func addFields(fields map[string]any, v reflect.Value, path string) {
	parent := path[strings.LastIndexByte(path, '.')+1:]
	for i := range v.NumField() {
		if v.Field(i).IsZero() {
			continue
		}
		field := v.Type().Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "":
			addFields(fields, v.Field(i), path)
		case field.IsExported() && !unhashed[path+"."+name]:
			if value := canonical(v.Field(i), path+"."+name); value != nil && value != defaults[parent+"."+name] {
				fields[name] = value
			}
		}
	}
}

func unlessEmpty(value any, size int) any {
	if size == 0 {
		return nil
	}
	return value
}
