package gang

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// What users set for YuniKorn.
const (
	LabelYuniKornApp     = "yunikorn.apache.org/app-id"
	LabelYuniKornQueue   = "yunikorn.apache.org/queue"
	AnnotationTaskGroups = "yunikorn.apache.org/task-groups"
)

// taskGroup describes the placeholder Pods with which YuniKorn holds room for one group.
type taskGroup struct {
	Name         string              `json:"name"`
	MinMember    int64               `json:"minMember"`
	MinResource  corev1.ResourceList `json:"minResource"`
	NodeSelector map[string]string   `json:"nodeSelector,omitempty"`
	Tolerations  []corev1.Toleration `json:"tolerations,omitempty"`
	Affinity     *corev1.Affinity    `json:"affinity,omitempty"`
}

// TaskGroupNames reads the names in a value of AnnotationTaskGroups.
func TaskGroupNames(text string) (names []string, err error) {
	var groups []struct{ Name string }
	if err := json.Unmarshal([]byte(text), &groups); err != nil {
		return nil, err
	}
	for i, g := range groups {
		if g.Name == "" {
			return nil, fmt.Errorf("item %d has no name", i)
		}
		names = append(names, g.Name)
	}
	return names, nil
}

// taskGroups returns the cluster's own value of AnnotationTaskGroups, or else writes one.
func taskGroups(c *rayv1.RayCluster, o desired.Options, more ...member) string {
	if own := c.Annotations[AnnotationTaskGroups]; own != "" {
		return own
	}
	var groups []taskGroup
	for _, m := range append(members(c, floor, o), more...) {
		groups = append(groups, taskGroup{m.group, m.count, requests(m.pod), m.pod.NodeSelector, m.pod.Tolerations, m.pod.Affinity})
	}
	text, _ := json.Marshal(groups) // These types always encode.
	return string(text)
}

func labelYuniKorn(pod *metav1.ObjectMeta, labels map[string]string) {
	copyLabel(pod, "applicationId", labels, LabelYuniKornApp)
	copyLabel(pod, "queue", labels, LabelYuniKornQueue)
}

func markYuniKorn(pod *metav1.ObjectMeta, c *rayv1.RayCluster, group string, o desired.Options) {
	labelYuniKorn(pod, c.Labels)
	if !formsGang(c, o) {
		return
	}
	groups := taskGroups(c, o)
	metav1.SetMetaDataAnnotation(pod, AnnotationTaskGroups, groups)
	// A Pod of a group without placeholders is scheduled by itself.
	if names, _ := TaskGroupNames(groups); slices.Contains(names, group) {
		metav1.SetMetaDataAnnotation(pod, "yunikorn.apache.org/task-group-name", group)
	}
}
