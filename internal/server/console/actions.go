package console

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"

	"github.com/raykeeper/raykeeper/internal/model/canary"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/lifecycle"
	"github.com/raykeeper/raykeeper/internal/task/live"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
	"github.com/raykeeper/raykeeper/internal/task/remove"
)

// action is something that a person does to an object, at the address below the object's that has its name.
type action struct {
	name, label string
	// verb is the right that it takes. That of create is on RayJobs, and any other on the object.
	verb string
	// offered says whether the header has its button. Without it, the button is elsewhere.
	offered func(*object) bool
	// ask is nil for an action that ends no work, and is done at once.
	ask    func(context.Context, *visit, *object) (pages.Question, error)
	danger bool
	// do returns what to tell the person, and the page to go to if that is not the object's.
	do func(*visit, *object) (notice, next string, err error)
}

func always(*object) bool         { return true }
func suspended(o *object) bool    { return o.State == live.Suspended }
func notSuspended(o *object) bool { return !suspended(o) }

var deletion = action{name: "delete", label: "Delete", verb: "delete", offered: always, ask: askDelete, danger: true, do: deleteObject}

// actions has those of each kind, in the order of their buttons.
var actions = map[string][]action{
	live.KindCluster: {
		{name: "scale", label: "Scale", verb: "patch", ask: askScale, do: scaleGroup},
		{
			name: "suspend", label: "Suspend", verb: "patch", ask: askSuspend, danger: true, do: suspendCluster,
			offered: func(o *object) bool { return notSuspended(o) && o.Owner.Kind != live.KindService },
		},
		{name: "resume", label: "Resume", verb: "patch", do: resumeCluster, offered: suspended},
		deletion,
	},
	live.KindJob: {
		{name: "rerun", label: "Rerun", verb: "create", do: rerunJob, offered: func(o *object) bool { return o.Over() }},
		{
			name: "stop", label: "Stop", verb: "patch", ask: askStop, danger: true, do: stopJob,
			offered: func(o *object) bool { return !o.Over() && !rayspec.StopRequested(o.job) },
		},
		deletion,
	},
	live.KindSchedule: {
		{name: "run", label: "Run now", verb: "create", do: runNow, offered: always},
		{name: "suspend", label: "Suspend", verb: "patch", do: suspendSchedule(true), offered: notSuspended},
		{name: "resume", label: "Resume", verb: "patch", do: suspendSchedule(false), offered: suspended},
		deletion,
	},
	live.KindService: {
		{
			name: "pause", label: "Pause", verb: "patch", do: steer(lifecycle.Pause),
			offered: func(o *object) bool { return changes(o, lifecycle.Pause) },
		},
		{
			name: "promote", label: "Promote", verb: "patch", ask: askPromote, do: steer(lifecycle.Promote),
			offered: func(o *object) bool { return changes(o, lifecycle.Promote) },
		},
		{
			name: "abort", label: "Abort", verb: "patch", ask: askAbort, danger: true, do: steer(lifecycle.Abort),
			offered: func(o *object) bool { return changes(o, lifecycle.Abort) },
		},
		{
			name: "retry", label: "Retry the upgrade", verb: "patch", do: steer(lifecycle.Retry),
			offered: func(o *object) bool { return canary.RecordOf(o.service).Abort != nil },
		},
		deletion,
	},
}

// buttons returns what the person may do to an object as it stands.
func (v *visit) buttons(ctx context.Context, o *object) (buttons []pages.Button) {
	may := func(verb string) bool {
		if verb == "create" {
			return v.may(ctx, verb, live.KindJob, o.Namespace, "")
		}
		return v.may(ctx, verb, o.Kind, o.Namespace, o.Name)
	}
	if len(portforward.Clusters(o.typed)) > 0 && o.State != live.Suspended {
		buttons = append(buttons, pages.Button{Label: "Ray dashboard", Way: pages.Leaves, Address: o.address("dashboard")})
	}
	if o.State == live.Deleting {
		return buttons
	}
	if o.End.IsZero() && may("patch") {
		buttons = append(buttons, pages.Button{Label: "Edit", Address: o.address("edit")})
	}
	if o.job != nil && may("create") {
		buttons = append(buttons, pages.Button{Label: "Clone and edit", Address: o.address("clone")})
	}
	for _, a := range actions[o.Kind] {
		if a.offered != nil && a.offered(o) && may(a.verb) {
			buttons = append(buttons, a.button(o))
		}
	}
	return buttons
}

// button carries what ties a press to the very object that was shown, and to its very upgrade.
func (a action) button(o *object) pages.Button {
	b := pages.Button{Label: a.label, Address: o.address(a.name), Way: pages.Acts, Values: map[string]string{"uid": string(o.UID)}}
	if o.service != nil {
		b.Values["upgrade"] = upgradeOf(o.service)
	}
	if a.ask != nil {
		b.Way = pages.Asks
	}
	if a.danger {
		b.Style = "danger"
	}
	return b
}

// confirm gives the question: to the script for its dialog, and else as a page.
func (a action) confirm(v *visit, o *object) (err error) {
	question := pages.Question{Title: a.label + ": " + o.String()}
	if a.ask != nil {
		if question, err = a.ask(v.ctx(), v, o); err != nil {
			return err
		}
	}
	button := a.button(o)
	maps.Copy(button.Values, question.Confirm.Values)
	button.Label, button.Style = cmp.Or(question.Confirm.Label, a.label), "primary "+button.Style
	question.Confirm, question.Back = button, o.address()
	if v.wants("application/json") {
		return v.feedback(question.Show())
	}
	return v.show(page{title: question.Title, section: o.section.Path, parts: []part{fixed(question.Show())}})
}

func (a action) perform(v *visit, o *object) error {
	if v.r.PostFormValue("uid") != string(o.UID) {
		return refuse(http.StatusConflict, "This is another %s than the one that the page showed, so nothing was done. Reload the page.",
			o.section.Noun)
	}
	notice, next, err := a.do(v, o)
	if err != nil {
		return err
	}
	return v.done(cmp.Or(next, o.address()), o.secrets.Text(notice))
}

func askDelete(ctx context.Context, v *visit, o *object) (pages.Question, error) {
	q := pages.Question{Title: "Delete " + o.String() + "?"}
	q.Text = "It goes from namespace " + o.Namespace + ", and cannot be brought back."
	q.Confirm.Label = "Delete " + o.section.Noun
	switch o.section {
	case pages.Clusters:
		q.Ends, q.Notes = v.workOn(ctx, o)
		if o.Owner.Kind != "" {
			q.Notes = append(q.Notes, fmt.Sprintf("It belongs to %s %s, which may make another. To end both, delete that.",
				o.Owner.Kind, o.Owner.Name))
		}
	case pages.Jobs:
		q.Ends, q.Notes = v.workOfJob(ctx, o, true)
	case pages.Services:
		q.Ends = workOfService(o.service)
	default:
		q.Ends, q.Notes = v.workOfSchedule(ctx, o)
	}
	return q, nil
}

func deleteObject(v *visit, o *object) (notice, next string, err error) {
	target, err := remove.Find(v.ctx(), v.client, o.Kind, o.key())
	if err != nil {
		return "", "", err
	} else if target.UID() != o.UID {
		return "", "", refuse(http.StatusConflict, "The %s was replaced meanwhile, and the new one was not deleted.", o.section.Noun)
	}
	_, err = target.Delete(v.ctx(), v.client)
	return "Deleted " + o.String() + ".", pages.With(o.section.Path, "namespace", o.Namespace), err
}
