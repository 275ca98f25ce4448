package console

import (
	"cmp"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/edit"
	"github.com/raykeeper/raykeeper/internal/task/preview"
)

// What a form is posted for, as its field "do" says: a check while one types, a prediction, or the write itself.
const doCheck, doApply, doYAML = "check", "apply", "yaml"

// applyTries bounds the writes of an edit that keeps meeting the status writes of the operator.
const applyTries = 5

func (v *visit) differ() preview.Differ {
	return preview.Differ{Settings: v.Operator, Client: v.client, Now: time.Now()}
}

func (v *visit) showEditor(title, about, section string, editor pages.Editor) error {
	return v.show(page{title: title, section: section, parts: []part{fixed(pages.Title(title, about)), fixed(editor.Show())}})
}

func openEditor(v *visit, o *object) error {
	text, base := edit.Open(o.stored)
	editor := pages.Editor{Address: o.address("edit"), Text: text, Base: base, Back: o.address(), Review: edit.Check(v.Operator, text)}
	return v.showEditor("Edit "+o.String(), "You will see what the change does before it is applied.", o.section.Path, editor)
}

// saveEdit applies an edit only if it would still do what the person was shown. Otherwise it shows what it would do now.
func saveEdit(v *visit) error {
	text, do := v.r.PostFormValue("text"), v.r.PostFormValue("do")
	if do == doCheck {
		return v.feedback(pages.Verdict(edit.Check(v.Operator, text), false))
	}
	for range applyTries {
		review, err := edit.Change(v.ctx(), v.differ(), text, v.r.PostFormValue("base"))
		if err != nil {
			return err
		}
		if do != doApply || !review.Valid() {
			return v.feedback(pages.Verdict(review, true))
		}
		if review.Digest() != v.r.PostFormValue("reviewed") {
			moved := pages.Notice(pages.Wary, "Nothing was applied",
				"The object has changed since your review. This is what would happen now.")
			return v.feedback(pages.Verdict(review, true, moved))
		}
		if err := review.Apply(v.ctx(), v.client); err == nil {
			return v.stored(review, "Applied the edit of")
		} else if !apierrors.IsConflict(err) {
			return err
		}
	}
	return refuse(http.StatusConflict, "The object changed during each of %d tries, and the edit was not applied. Try again.", applyTries)
}

func (v *visit) stored(review *edit.Review, did string) error {
	section, name := pages.SectionOf(review.Object.GetKind()), review.Object.GetName()
	return v.done(section.Object(review.Object.GetNamespace(), name), did+" "+section.Noun+" "+name+".")
}

func openBlankEditor(v *visit) error {
	editor := pages.Editor{
		Address: "new/yaml", Back: pages.With("./", "namespace", v.namespace), Namespace: v.likelyNamespace(), Review: &edit.Review{},
	}
	about := "Give its namespace in metadata.namespace."
	if editor.Namespace != "" {
		about = "It goes to namespace " + editor.Namespace + ", unless the text names another."
	}
	return v.showEditor("Create from YAML", about, "", editor)
}

// likelyNamespace is where a new object goes by default: the chosen namespace, the kubeconfig's, or the person's only one.
func (v *visit) likelyNamespace() string {
	if names, _ := v.namespaces(v.ctx()); v.namespace == "" && len(names) == 1 {
		return names[0]
	}
	return cmp.Or(v.namespace, v.home)
}

func saveNew(v *visit) error {
	text := v.r.PostFormValue("text")
	verdict := func(review *edit.Review) error { return v.feedback(pages.Verdict(review, false)) }
	if v.r.PostFormValue("do") != doApply {
		return verdict(edit.CheckNew(v.Operator, text))
	}
	return v.create(text, v.r.PostFormValue("namespace"), verdict)
}

// create hands a text that cannot be created to refused.
func (v *visit) create(text, namespace string, refused func(*edit.Review) error) error {
	review, err := edit.New(v.ctx(), v.differ(), text, namespace)
	if err != nil {
		return err
	} else if !review.Valid() {
		return refused(review)
	}
	if err := review.Apply(v.ctx(), v.client); err != nil {
		return err
	}
	return v.stored(review, "Created")
}

// createButtons are those of a list, or with no section of the overview. Under all namespaces they are always shown.
func (v *visit) createButtons(section pages.Section) (buttons []pages.Button) {
	if v.namespace != "" && !v.may(v.ctx(), "create", cmp.Or(section.Kind, pages.Jobs.Kind), v.namespace, "") {
		return nil
	}
	buttons = []pages.Button{{Label: "Create from YAML", Address: pages.With("new/yaml", "namespace", v.namespace)}}
	for _, s := range []pages.Section{pages.Clusters, pages.Jobs} {
		if section == s || section.Kind == "" {
			buttons = append(buttons, pages.Button{Label: "New " + s.Noun, Address: pages.With("new/"+s.Noun, "namespace", v.namespace)})
		}
	}
	buttons[len(buttons)-1].Style = "primary"
	return buttons
}
