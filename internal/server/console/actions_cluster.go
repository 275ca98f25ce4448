package console

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/lifecycle"
	"github.com/raykeeper/raykeeper/internal/task/scale"
)

// namedWork is the most that a question names of one kind.
const namedWork = 8

func someWork(all []string) []string {
	if len(all) <= namedWork {
		return all
	}
	return append(slices.Clone(all[:namedWork]), fmt.Sprintf("%d more of that kind", len(all)-namedWork))
}

// workOn names all that runs or waits on a cluster. Its doubts say what could not be looked at.
func (v *visit) workOn(ctx context.Context, o *object) (work, doubts []string) {
	if rayspec.Suspended(o.cluster) {
		return nil, nil
	}
	rows, err := v.jobsOn(ctx, o)
	if err != nil {
		doubts = append(doubts, "RayJobs may use it. "+problemOf(err).text)
	}
	for _, row := range rows {
		work = append(work, describeJob(row))
	}
	inRay, err := v.workInRay(ctx, o)
	if err != nil {
		doubts = append(doubts, "Ray could not be asked what runs. "+problemOf(err).text)
	}
	pods := fmt.Sprintf("the head and %s, with all that they hold in memory", diagnose.Count(int(o.Ready), "worker"))
	return slices.Concat(someWork(work), inRay, []string{pods}), doubts
}

func (v *visit) workInRay(ctx context.Context, o *object) (work []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, rayTimeout)
	defer cancel()
	head, err := v.head(ctx, o.typed)
	if err != nil {
		return nil, err
	}
	running, err := v.ray.Work(ctx, head)
	if err != nil {
		return nil, err
	}
	defer running.Close()
	drivers, err := running.Drivers(ctx)
	if err != nil {
		return nil, err
	}
	for _, driver := range drivers.Running {
		work = append(work, driver+" in Ray")
	}
	if len(work) > 0 {
		return someWork(work), nil
	}
	other, err := running.Other(ctx)
	if other != "" {
		work = append(work, other+" in Ray")
	}
	return work, err
}

func askSuspend(ctx context.Context, v *visit, o *object) (pages.Question, error) {
	q := pages.Question{Title: "Suspend " + o.String() + "?", Text: "Its Pods go until it is resumed, or a RayJob wakes it."}
	q.Confirm.Label = "Suspend cluster"
	// Without the right to list them, lifecycle.Suspend has the last word.
	if rows, _ := v.jobsOn(ctx, o); len(rows) > 0 && !waits(rows[0]) {
		return q, refuse(http.StatusConflict, "Cluster %s is in use by %s, and would be woken at once. Stop that job, or wait for its end.",
			o.Name, describeJob(rows[0]))
	}
	q.Ends, q.Notes = v.workOn(ctx, o)
	return q, nil
}

func suspendCluster(v *visit, o *object) (notice, next string, err error) {
	_, err = lifecycle.Suspend(v.ctx(), v.client, o.cluster)
	return "Suspended " + o.String() + ".", "", err
}

func resumeCluster(v *visit, o *object) (notice, next string, err error) {
	_, err = lifecycle.Resume(v.ctx(), v.client, o.cluster)
	return "Resumed " + o.String() + ".", "", err
}

// askScale leaves replicas to an autoscaler, if there is one. Each field comes with the value that was shown, so that only
// those which are changed get written.
func askScale(ctx context.Context, v *visit, o *object) (q pages.Question, err error) {
	g := rayspec.Group(&o.cluster.Spec, v.r.FormValue("group"))
	if g == nil {
		return q, refuse(http.StatusNotFound, "Cluster %s has no worker group %.80q.", o.Name, v.r.FormValue("group"))
	}
	q.Title, q.Text = "Scale group "+g.GroupName, fmt.Sprintf("It has %s now.", diagnose.Count(int(rayspec.Replicas(g)), "replica"))
	q.Confirm.Values = map[string]string{"group": g.GroupName}
	add := func(name, label string, value int32) {
		field := pages.Field{Name: name, Label: label, Number: true, Value: fmt.Sprint(value), Required: name != "max"}
		if value == math.MaxInt32 {
			field.Value, field.Placeholder = "", "no limit"
		}
		q.Fields, q.Confirm.Values["was-"+name] = append(q.Fields, field), field.Value
	}
	if rayspec.Autoscaled(&o.cluster.Spec) {
		q.Text += " The autoscaler chooses the number between these bounds."
	} else {
		add("replicas", "Replicas", rayspec.Replicas(g))
	}
	add("min", "Minimum", rayspec.MinReplicas(g))
	add("max", "Maximum", rayspec.MaxReplicas(g))
	if rayspec.Replicas(g) > 0 {
		q.Heading = "Removing workers can end parts of"
		q.Ends, _ = v.workInRay(ctx, o) // Adding workers needs no answer from Ray.
	}
	return q, nil
}

// inFormWords puts the messages of the packages scale and create, which name flags, in those of the form.
var inFormWords = strings.NewReplacer(
	"pass --min-replicas", "set the minimum to", "pass --max-replicas", "set the maximum to",
	"--worker-max-replicas", "the maximum", "--worker-min-replicas", "the minimum",
	"--min-replicas", "minimum", "--max-replicas", "maximum", "--replicas", "replicas",
	"minReplicas", "minimum", "maxReplicas", "maximum", fmt.Sprint(math.MaxInt32), "no limit",
)

func scaleGroup(v *visit, o *object) (notice, next string, err error) {
	size := scale.Scale{Group: v.r.PostFormValue("group")}
	for name, field := range map[string]**int32{"replicas": &size.Replicas, "min": &size.Min, "max": &size.Max} {
		text := strings.TrimSpace(v.r.PostFormValue(name))
		if text == v.r.PostFormValue("was-"+name) {
			continue
		} else if text == "" && name == "max" {
			text = fmt.Sprint(math.MaxInt32)
		}
		number, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return "", "", refuse(http.StatusUnprocessableEntity, "%.20q is no number for %s: give a whole one, from 0.", text, name)
		}
		*field = new(int32(number))
	}
	if size == (scale.Scale{Group: size.Group}) {
		return "Nothing was changed.", "", nil
	}
	edit, err := scale.Apply(v.ctx(), v.client, o.key(), size.Plan)
	if err != nil {
		failure := problemOf(err)
		failure.text = sentence(inFormWords.Replace(failure.text))
		return "", "", failure
	}
	notice = fmt.Sprintf("Scaled group %s: %s.", size.Group, cmp.Or(strings.Join(edit.Summary, ", "), "it had that size already"))
	for _, warning := range edit.Warnings {
		notice += " " + sentence(warning)
	}
	return inFormWords.Replace(notice), "", nil
}
