package volume

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/raykeeper/raykeeper/lab/internal/podenv"
)

// projector collects the files of one volume.
type projector struct {
	source podenv.Source
	mode   int32
	files  payload
}

func project(ctx context.Context, source podenv.Source, volume corev1.Volume, tokens *tokens) (payload, error) {
	projected := asProjected(volume)
	if projected == nil {
		return nil, errors.New("the lab supports only emptyDir, configMap, secret, downwardAPI, " +
			"projected and persistentVolumeClaim volumes")
	}
	p := projector{source: source, mode: ptr.Deref(projected.DefaultMode, 0o644), files: payload{}}
	for _, from := range projected.Sources {
		if err := p.add(ctx, from, tokens); err != nil {
			return nil, err
		}
	}
	return p.files, nil
}

// asProjected rewrites the simpler kinds of volume as a projected volume with one source.
func asProjected(v corev1.Volume) *corev1.ProjectedVolumeSource {
	var from corev1.VolumeProjection
	var mode *int32
	switch {
	case v.ConfigMap != nil:
		mode = v.ConfigMap.DefaultMode
		from.ConfigMap = &corev1.ConfigMapProjection{
			LocalObjectReference: v.ConfigMap.LocalObjectReference, Items: v.ConfigMap.Items, Optional: v.ConfigMap.Optional,
		}
	case v.Secret != nil:
		mode = v.Secret.DefaultMode
		from.Secret = &corev1.SecretProjection{Items: v.Secret.Items, Optional: v.Secret.Optional}
		from.Secret.Name = v.Secret.SecretName
	case v.DownwardAPI != nil:
		mode = v.DownwardAPI.DefaultMode
		from.DownwardAPI = &corev1.DownwardAPIProjection{Items: v.DownwardAPI.Items}
	default:
		return v.Projected
	}
	return &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{from}, DefaultMode: mode}
}

func (p projector) add(ctx context.Context, from corev1.VolumeProjection, tokens *tokens) error {
	switch {
	case from.ConfigMap != nil:
		data, err := p.source.ConfigMapData(from.ConfigMap.Name, from.ConfigMap.Optional, true)
		if err != nil {
			return err
		}
		const missing = "configmap references non-existent config key"
		return p.addKeys(data, from.ConfigMap.Items, from.ConfigMap.Optional, missing)
	case from.Secret != nil:
		data, err := p.source.SecretData(from.Secret.Name, from.Secret.Optional)
		if err != nil {
			return err
		}
		return p.addKeys(data, from.Secret.Items, from.Secret.Optional, "references non-existent secret key")
	case from.DownwardAPI != nil:
		return p.addFields(from.DownwardAPI.Items)
	case from.ServiceAccountToken != nil:
		text, err := tokens.get(ctx, from.ServiceAccountToken)
		p.put(from.ServiceAccountToken.Path, text, nil)
		return err
	}
	return errors.New("the lab projects only configMap, secret, downwardAPI and serviceAccountToken sources")
}

// addKeys takes the kubelet's words for a missing key, which differ between ConfigMaps and Secrets.
func (p projector) addKeys(data map[string]string, items []corev1.KeyToPath, optional *bool, missing string) error {
	if len(items) == 0 {
		for key, text := range data {
			p.put(key, text, nil)
		}
	}
	for _, item := range items {
		if text, ok := data[item.Key]; ok {
			p.put(item.Path, text, item.Mode)
		} else if !ptr.Deref(optional, false) {
			return fmt.Errorf("%s: %s", missing, item.Key)
		}
	}
	return nil
}

func (p projector) addFields(items []corev1.DownwardAPIVolumeFile) error {
	for _, item := range items {
		var text string
		var err error
		if item.FieldRef != nil {
			text, err = p.source.Field(item.FieldRef.FieldPath)
		} else {
			text, err = p.source.Resource(item.ResourceFieldRef, "")
		}
		if err != nil {
			return err
		}
		p.put(item.Path, text, item.Mode)
	}
	return nil
}

// put takes all rights from a file that the Pod could not read under a kubelet. There it is root's, and here the container's own.
func (p projector) put(path, text string, mode *int32) {
	f := file{text: text, mode: fs.FileMode(ptr.Deref(mode, p.mode))}
	if f.mode&0o004 == 0 && !readsRootsFiles(p.source.Pod) {
		f.mode = 0
	}
	p.files[path] = f
}

func readsRootsFiles(pod *corev1.Pod) bool {
	isRoot := func(user *int64) bool { return user != nil && *user == 0 }
	shared := ptr.Deref(pod.Spec.SecurityContext, corev1.PodSecurityContext{})
	return shared.FSGroup != nil || isRoot(shared.RunAsUser) || slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return c.SecurityContext != nil && isRoot(c.SecurityContext.RunAsUser)
	})
}
