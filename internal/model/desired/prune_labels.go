package desired

import (
	"slices"
	"strings"
)

// pruneLabels mark an object as part of what a tool has applied. The tool deletes a marked object that its
// source lacks, or lists it as out of sync.
var pruneLabels = []string{
	"app.kubernetes.io/instance",     // Argo CD's default label for tracking.
	"app.kubernetes.io/managed-by",   // Helm and Config Sync.
	"applyset.kubernetes.io/part-of", // kubectl apply --prune --applyset.
	"tanka.dev/environment",
}

// pruneDomains are the prefixes of the tools that have such labels of their own.
var pruneDomains = []string{
	"argocd.argoproj.io", "fluxcd.io", "fluxcd.weave.works", "kapp.k14s.io", "objectset.rio.cattle.io",
	"configmanagement.gke.io", "configsync.gke.io", "kluctl.io", "cli-utils.sigs.k8s.io",
}

// WithoutPruneLabels returns the labels that an object may pass on to one that no GitOps tool has applied.
func WithoutPruneLabels(labels map[string]string) map[string]string {
	return only(labels, func(key string) bool {
		domain, _, _ := strings.Cut(key, "/")
		within := func(tool string) bool { return strings.HasSuffix("."+domain, "."+tool) }
		return !slices.Contains(pruneLabels, key) && !slices.ContainsFunc(pruneDomains, within)
	})
}
