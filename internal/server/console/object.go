package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/doctor"
	"github.com/raykeeper/raykeeper/internal/task/lifecycle"
	"github.com/raykeeper/raykeeper/internal/task/live"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

var tabs = []pages.Tab{{Title: "Overview"}, {Path: "events", Title: "Events"}, {Path: "yaml", Title: "YAML"}}

// object is a Ray object as the person has just read it.
type object struct {
	*live.Row
	section pages.Section
	stored  *unstructured.Unstructured
	// typed is whichever of the four below is set. Its status has lost the object's secrets.
	typed    client.Object
	cluster  *rayv1.RayCluster
	job      *rayv1.RayJob
	service  *rayv1.RayService
	schedule *rayv1.RayCronJob
	secrets  *redact.Scrubber
	// previous is the retiring cluster that a service's traffic could go back to.
	previous string
}

func (o *object) address(below ...string) string { return pages.AddressOf(o.Row, below...) }
func (o *object) key() client.ObjectKey          { return client.ObjectKeyFromObject(o.stored) }

// String is such as "cluster shared".
func (o *object) String() string { return o.section.Noun + " " + o.Name }

func (v *visit) read(ctx context.Context, section pages.Section, name string) (*object, error) {
	o := &object{section: section, stored: &unstructured.Unstructured{}}
	o.stored.SetGroupVersionKind(rayv1.GroupVersion.WithKind(section.Kind))
	if err := v.client.Get(ctx, client.ObjectKey{Namespace: v.namespace, Name: name}, o.stored); err != nil {
		return nil, err
	}
	var tolerant client.Object
	var status any
	switch section {
	case pages.Clusters:
		t := &apiclient.RayCluster{}
		tolerant, status, o.typed, o.cluster = t, &t.Status, &t.RayCluster, &t.RayCluster
	case pages.Jobs:
		t := &apiclient.RayJob{}
		tolerant, status, o.typed, o.job = t, &t.Status, &t.RayJob, &t.RayJob
	case pages.Services:
		t := &apiclient.RayService{}
		tolerant, status, o.typed, o.service = t, &t.Status, &t.RayService, &t.RayService
	default:
		t := &apiclient.RayCronJob{}
		tolerant, status, o.typed, o.schedule = t, &t.Status, &t.RayCronJob, &t.RayCronJob
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.stored.Object, tolerant)
	o.secrets = redact.Of(o.stored.Object)
	o.secrets.Fields(status)
	o.Row = live.RowOf(tolerant)
	if o.service != nil {
		o.previous, _ = lifecycle.PreviousCluster(ctx, v.client, o.service) // Without it, no way back is offered.
	}
	return o, err
}

// onObject reads the object that an address names. The page of one that has gone leads to its latest record.
func onObject(section pages.Section, serve func(*visit, *object) error) func(*visit) error {
	return func(v *visit) error {
		name := v.r.PathValue("name")
		o, err := v.read(v.ctx(), section, name)
		if err == nil {
			return o.secrets.Error(serve(v, o))
		} else if !apierrors.IsNotFound(err) {
			return err
		}
		isPage := v.r.Method == http.MethodGet && !v.wants(eventStream) && !v.wants("application/json")
		if isPage && (section == pages.Jobs || section == pages.Clusters) {
			if past, err := v.history.Latest(v.ctx(), record.Query{Namespace: v.namespace, Kind: section.Kind, Name: name}); err == nil {
				past.Close()
				v.redirect(pages.History.Object(v.namespace, past.ID))
				return nil
			}
		}
		return gone(section, v.namespace, name)
	}
}

func gone(section pages.Section, namespace, name string) error {
	return refuse(http.StatusNotFound, "Namespace %s has no %s %.253s. It may have been deleted.", namespace, section.Noun, name)
}

// about returns a part that is made from a fresh reading of the object, whenever that changes and every so often.
func (v *visit) about(o *object, id string, every time.Duration, show func(context.Context, *object) (templ.Component, error)) part {
	var last templ.Component
	return part{
		id: id, every: every, version: func() any { return v.index.Version(o.Kind, o.Namespace, o.Name) },
		make: func(ctx context.Context) (_ templ.Component, err error) {
			fresh, err := v.read(ctx, o.section, o.Name)
			if err != nil && last != nil {
				// The header tells of it, and what was seen last is worth keeping.
				return last, nil
			} else if err != nil {
				return nil, err
			}
			last, err = show(ctx, fresh)
			return last, fresh.secrets.Error(err)
		},
	}
}

// slow makes a part that the document does not wait for, since it asks Ray or reads much.
func slow(p part, first templ.Component) part {
	p.first, p.rest = first, 2*time.Second
	return p
}

// showTab shows parts below the object's header.
func (v *visit) showTab(o *object, tab string, parts ...part) error {
	header := part{id: "header", vital: true, version: func() any { return v.index.Version(o.Kind, o.Namespace, o.Name) }}
	header.make = func(ctx context.Context) (templ.Component, error) {
		fresh, err := v.read(ctx, o.section, o.Name)
		if apierrors.IsNotFound(err) {
			return nil, gone(o.section, o.Namespace, o.Name)
		} else if err != nil {
			return nil, err
		}
		if v.may(ctx, "list", o.Kind, o.Namespace, "") {
			_ = v.index.Cover(ctx, o.Kind, o.Namespace) // Without a watch, the page is still made again every so often.
		}
		return pages.Header(fresh.Row, v.buttons(ctx, fresh), tabs, tab), nil
	}
	return v.show(page{title: o.Name, section: o.section.Path, parts: append([]part{header}, parts...)})
}

func showObject(v *visit, o *object) error {
	parts := []part{slow(v.about(o, "diagnosis", 20*time.Second, v.diagnosis), pages.Stack(standing(o.Row, true)))}
	switch o.section {
	case pages.Clusters:
		parts = append(parts, v.clusterParts(o)...)
	case pages.Jobs:
		parts = append(parts, v.jobParts(o)...)
	case pages.Services:
		parts = append(parts, v.serviceParts(o)...)
	default:
		parts = append(parts, v.scheduleParts(o)...)
	}
	return v.showTab(o, "", parts...)
}

// standing is the operator's own word on an object, or nil if it has none.
func standing(row *live.Row, examining bool) templ.Component {
	if row.Message == "" {
		return nil
	}
	var more templ.Component
	if examining && row.State.Faulty() {
		more = pages.Loading("Looking for the evidence and the fix…")
	}
	tone := pages.ToneOf(row.State)
	if tone == pages.Good {
		tone = pages.Wary
	}
	return pages.Notice(tone, cmp.Or(row.Reason, string(row.State)), sentence(row.Message), more)
}

// diagnosis asks the doctor about whatever is not simply well. A running job is asked about too, since its work may wait.
func (v *visit) diagnosis(ctx context.Context, o *object) (templ.Component, error) {
	well := []live.State{live.Ready, live.Scheduled, live.Succeeded, live.Stopped, live.Suspended}
	warned := o.State == live.Ready && o.Reason != "" || diagnose.FirstTrue(conditionsOf(o), rayv1.ConditionSpecWarning) != nil
	if slices.Contains(well, o.State) && !warned {
		return standing(o.Row, false), nil
	}
	if err := v.load.examining.Acquire(ctx, 1); err != nil {
		return standing(o.Row, false), nil // The operator's word stands until the doctor is free.
	}
	defer v.load.examining.Release(1)
	report, err := doctor.Examine(ctx, v.session.Config, doctor.Ref{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name})
	switch {
	case err != nil:
		return pages.Stack(standing(o.Row, false), footnote("The doctor could not look. "+problemOf(err).text)), nil
	case report.Faulty(), slices.ContainsFunc(report.Findings, func(f doctor.Finding) bool { return f.Reason == o.Reason }):
		return pages.Diagnosis(report), nil
	case len(report.Findings) == 0:
		return standing(o.Row, false), nil
	}
	return pages.Stack(standing(o.Row, false), pages.Diagnosis(report)), nil
}

func conditionsOf(o *object) []metav1.Condition {
	switch o.section {
	case pages.Clusters:
		return o.cluster.Status.Conditions
	case pages.Jobs:
		return o.job.Status.Conditions
	case pages.Services:
		return o.service.Status.Conditions
	}
	return o.schedule.Status.Conditions
}

func ownerLink(namespace string, owner record.Object) templ.Component {
	if section := pages.SectionOf(owner.Kind); section.Path != "" {
		return pages.Link(section.Noun+" "+owner.Name, section.Object(namespace, owner.Name))
	}
	return pages.Text(strings.TrimSpace(owner.Kind + " " + owner.Name))
}

func showYAML(v *visit, o *object) error {
	return v.showTab(o, "yaml", v.about(o, "yaml", time.Minute, func(_ context.Context, o *object) (templ.Component, error) {
		shown := o.stored.DeepCopy()
		shown.SetManagedFields(nil)
		masked := redact.Manifest(shown.Object)
		if status, has := shown.Object["status"].(map[string]any); has {
			o.secrets.Object(status)
			masked["status"] = status
		}
		text, err := yaml.Marshal(masked)
		return pages.Stack(pages.Card("", pages.Listing(string(text))), footnote("Secrets show as "+redact.Redacted+" here.")), err
	}))
}
