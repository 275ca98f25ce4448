// Package list reads Ray's objects, and lays them out as tables.
package list

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const (
	none     = "<none>"
	pageSize = 500
)

// Query says what to list. An empty field admits everything.
type Query struct {
	Reader                   client.Reader
	Namespace, Name, Cluster string
	// Labels picks worker groups by the labels of their cluster, and anything else by its own.
	Labels labels.Selector
	Now    time.Time

	// mirror answers in place of Reader during a watch.
	mirror *mirror
}

// Table is the answer to a query.
type Table struct {
	// Columns are always shown, Wide only on request. Each row has a cell for both.
	Columns, Wide []string
	Rows          []Row
	Warnings      []string
}

// Row is one object.
type Row struct {
	Name   string
	Object any
	Cells  []string

	namespace string
	// place is that of a queued job, which can change while the object does not.
	place int
}

// Text returns the header and the rows.
func (t *Table) Text(wide bool) [][]string {
	header := t.Columns
	if wide {
		header = slices.Concat(t.Columns, t.Wide)
	}
	lines := [][]string{header}
	for _, row := range t.Rows {
		cells := make([]string, len(header))
		for i := range cells {
			cells[i] = cmp.Or(row.Cells[i], none)
		}
		lines = append(lines, cells)
	}
	return lines
}

// found is an object both as it is stored, and as far as Go can decode it.
type found[T any] struct {
	raw   *unstructured.Unstructured
	typed *T
}

// selector picks objects of one kind within a query's namespace. An empty name admits all, as do nil labels.
type selector struct {
	kind   schema.GroupVersionKind
	name   string
	labels labels.Selector
}

func (q Query) rayObjects(kind, name string) selector {
	return selector{kind: rayv1.GroupVersion.WithKind(kind), name: name, labels: q.Labels}
}

func (s selector) options(namespace string) *client.ListOptions {
	options := &client.ListOptions{Namespace: namespace, LabelSelector: s.labels}
	if s.name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", s.name)
	}
	return options
}

func (s selector) emptyList() *unstructured.UnstructuredList {
	list := new(unstructured.UnstructuredList)
	list.SetGroupVersionKind(s.kind)
	return list
}

// fetch returns the objects in the order of namespace and name.
func fetch[T any](ctx context.Context, q Query, want selector) ([]found[T], error) {
	items, err := q.read(ctx, want)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(items, func(a, b unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	objects := make([]found[T], len(items))
	for i := range items {
		items[i].SetManagedFields(nil)
		objects[i] = found[T]{&items[i], new(T)}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(items[i].Object, objects[i].typed); err != nil {
			return nil, fmt.Errorf("reading %s: %w", objects[i].name(), err)
		}
	}
	return objects, nil
}

func (q Query) read(ctx context.Context, want selector) ([]unstructured.Unstructured, error) {
	if q.mirror != nil {
		return q.mirror.read(ctx, q.Namespace, want)
	}
	if want.name != "" && q.Namespace != "" && want.labels == nil {
		var one unstructured.Unstructured
		one.SetGroupVersionKind(want.kind)
		err := q.Reader.Get(ctx, client.ObjectKey{Namespace: q.Namespace, Name: want.name}, &one)
		return []unstructured.Unstructured{one}, err
	}
	var items []unstructured.Unstructured
	for next := ""; ; {
		page := want.emptyList()
		if err := q.Reader.List(ctx, page, want.options(q.Namespace), client.Limit(pageSize), client.Continue(next)); err != nil {
			return nil, err
		}
		items = append(items, page.Items...)
		next = page.GetContinue()
		if next == "" {
			return items, nil
		}
	}
}

// name is as kubectl's -o name writes it.
func (f found[T]) name() string {
	return strings.ToLower(f.raw.GroupVersionKind().GroupKind().String()) + "/" + f.raw.GetName()
}

// addTo takes the object's secrets out of its row: another operator may have written its status.
func (f found[T]) addTo(table *Table, cells ...string) {
	redact.Of(f.raw.Object).Fields(&cells)
	table.Rows = append(table.Rows, Row{Name: f.name(), Object: f.raw.Object, Cells: cells, namespace: f.raw.GetNamespace()})
}

func (q Query) age(since *metav1.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(q.Now.Sub(since.Time))
}
