package doctor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// shownTasks is how many failed tasks are given as evidence.
const shownTasks = 3

// pastExam is the examination of a record of the history.
type pastExam struct {
	exam
	*record.Details
}

// Past says why a job or a session in the history has failed. It is pure.
func Past(details *record.Details, now time.Time) *Report {
	e := pastExam{exam{view: &view{now: now}}, details}
	root := e.node(&details.Record)
	if details.Kind == record.KindCluster {
		e.session(root, &details.Record)
		e.rayJobs()
	} else {
		for i := range details.Sessions {
			node := e.node(&details.Sessions[i])
			e.session(node, &details.Sessions[i])
			root.Children = append(root.Children, node)
		}
		e.rayJob(root.Ref)
	}
	for i := range e.findings {
		e.findings[i].Past = true
		// What a job has outlived is no fault.
		if details.Result == record.Succeeded {
			e.findings[i].Severity = Warning
		}
	}
	for _, shortfall := range details.Shortfalls {
		e.gaps = append(e.gaps, Gap{"what the record lacks", shortfall})
	}
	report := &Report{Objects: []*Node{root}, Findings: []Finding{}, Unchecked: []Gap{}}
	report.add(e.findings, e.gaps)
	return report
}

func (e *pastExam) node(r *record.Record) *Node {
	node := &Node{Ref: Ref{r.Kind, r.Namespace, r.Name}, Health: Idle, State: fmt.Sprintf("%s, in record %s", r.Result, r.ID)}
	switch r.Result {
	case record.Failed:
		node.Health = Broken
	case record.Succeeded, record.Running:
		node.Health = Healthy
	default:
	}
	if !r.Open() {
		node.State = fmt.Sprintf("%s %s ago, in record %s", r.Result, e.age(r.End), r.ID)
	}
	return node
}

// command returns one that reads the same record.
func (e *pastExam) command(words string) []string {
	return []string{fmt.Sprintf("raykeeper %s -n %s --history=%s", words, e.Namespace, e.ID)}
}

func (e *pastExam) logCommand() []string {
	return e.command("log " + strings.ToLower(e.Kind) + "/" + e.Name)
}

// session takes the head first, since the workers fail with it.
func (e *pastExam) session(node *Node, session *record.Record) {
	mark := len(e.findings)
	for _, head := range []bool{true, false} {
		for _, pod := range session.Pods {
			if pod.Head == head {
				node.Children = append(node.Children, e.pastPod(session, pod))
			}
		}
		if head && session.Result == record.Failed && len(e.findings) == mark {
			e.find(fault(node.Ref, session.Reason, session.Message, ""))
		}
	}
}

func (e *pastExam) pastPod(session *record.Record, pod *record.Pod) *Node {
	node := &Node{Ref: Ref{kindPod, session.Namespace, pod.Name}, Health: Idle, State: pod.State()}
	faults := pod.Losses
	if len(faults) == 0 && pod.Fault != nil {
		faults = []record.Fault{*pod.Fault}
	}
	if len(faults) == 0 {
		return node
	}
	last := faults[len(faults)-1]
	f := fault(node.Ref, last.Reason, last.Message, last.Fix, "it happened "+e.age(last.Time)+" ago")
	if len(faults) > 1 {
		f.Evidence = append(f.Evidence, "the Pod had "+diagnose.Count(len(faults)-1, "earlier failure"))
	}
	// The Pod is no longer there for kubectl.
	if strings.Contains(f.Fix, "kubectl ") {
		f.Fix, f.Commands = "Read its logs:", e.logCommand()
	}
	node.Health = Broken
	e.find(f)
	return node
}

func (e *pastExam) rayJob(ref Ref) {
	var job rayv1.RayJob
	if len(e.Manifests) > 0 {
		_ = json.Unmarshal(e.Manifests[0], &job) // What does decode is enough.
	}
	mark := len(e.findings)
	e.failure(&job)
	if len(e.findings) == mark {
		return
	}
	f := &e.findings[mark]
	f.Object, f.Evidence = ref, append(f.Evidence, e.taskEvidence("")...)
	if job.Status.JobDeploymentStatus == rayv1.JobDeploymentFailed {
		f.Fix, f.Commands = "Mend the cause, and run the job again. Read its whole log:", e.command("job logs "+e.Name)
	}
}

// rayJobs finds the jobs that failed in a cluster, which may have had no RayJob.
func (e *pastExam) rayJobs() {
	for _, job := range slices.Backward(e.Jobs) {
		if job.Status != string(rayv1.JobFailed) {
			continue
		}
		summary, log, _ := strings.Cut(job.Message, "\n")
		f := fault(Ref{e.Kind, e.Namespace, e.Name}, rayv1.ReasonAppFailed,
			fmt.Sprintf("job %s failed: %s", excerpt(cmp.Or(job.Submission, job.Driver)), cmp.Or(excerpt(summary), "no message was given")),
			"Read its logs:", slices.Concat(logEvidence(log), e.taskEvidence(cmp.Or(job.Driver, "none")))...)
		f.Commands = e.logCommand()
		e.find(f)
	}
}

// taskEvidence quotes the first tasks to fail of one driver, or with "" of all.
func (e *pastExam) taskEvidence(driver string) (lines []string) {
	for _, task := range e.FailedTasks {
		if len(lines) < shownTasks && cmp.Or(driver, task.Job) == task.Job {
			lines = append(lines, fmt.Sprintf("task %s failed: %s", excerpt(task.Name), excerpt(task.Cause())))
		}
	}
	return lines
}
