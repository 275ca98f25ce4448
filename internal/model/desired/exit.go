package desired

import (
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

var (
	//go:embed exit_wait.py
	exitWaitSource string
	//go:embed exit_drain.py
	exitDrainSource string

	// The programs go into every worker Pod, so they go without their comments.
	pythonComments   = regexp.MustCompile(`(?s)\A""".*?"""\n+|(?m:^ *#[^\n]*\n)`)
	exitWaitProgram  = pythonComments.ReplaceAllString(exitWaitSource, "")
	exitDrainProgram = pythonComments.ReplaceAllString(exitDrainSource, "")

	// onlyRayStop matches a command that does nothing but stop Ray, with or without a shell around it.
	onlyRayStop = regexp.MustCompile(`^(\S*sh( -\S*)+ )?\s*(exec )?(\S*/)?ray stop([ \t]+(-[-=\w]+|\d+))*;?\s*$`)
)

// The scripts of a worker's preStop hook. $0 and $1 are the two programs, and the user's own command follows them.
// The drain writes to the container's log, since the kubelet drops the output of a hook that succeeds.
const (
	drainScript  = `[ -w /proc/1/fd/1 ] && exec &>>/proc/1/fd/1; ` + findPython + `$p -I -S -c "$0" %d $SECONDS "$1"`
	ownThenDrain = `"${@:2}"; own=$?; ` + drainScript + `; exit $own`
	drainThenOwn = drainScript + `; "${@:2}"`
)

// envPodIP tells a hook where the kubelet would have sent the request of the user's own httpGet.
const envPodIP = "RAYKEEPER_POD_IP"

// fetchProgram makes that request. Its arguments are the scheme, host, port and path, and then the name and value of
// each header. Like the kubelet, it checks no certificate.
const fetchProgram = `import http.client as h, os, ssl, sys
scheme, host, port, path, *headers = sys.argv[1:]
to = host or os.environ["` + envPodIP + `"], int(port)
c = h.HTTPSConnection(*to, context=ssl._create_unverified_context()) if scheme == "HTTPS" else h.HTTPConnection(*to)
c.request("GET", path, headers=dict(zip(headers[::2], headers[1::2])))
c.getresponse().read()
`

// addGracefulExit has a worker that is deleted finish its work first. The Pod does that by itself, so it holds while
// the operator is down. The user's own hook runs before the drain, while Ray is whole, unless all that it does is stop Ray.
func (b *podBuilder) addGracefulExit() {
	if b.group.Head || b.cluster.Annotations[rayv1.AnnotationGracefulExit] == "false" {
		return
	}
	ray := b.ray()
	ray.Lifecycle = orEmpty(ray.Lifecycle)
	own, script := b.hookCommand(orEmpty(ray.Lifecycle.PreStop)), ownThenDrain
	if OnlyStopsRay(own) {
		script = drainThenOwn
	}
	grace := ptr.Deref(b.pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	command := append(bash(b.options.LoginShell), fmt.Sprintf(script, grace), exitWaitProgram, exitDrainProgram)
	ray.Lifecycle.PreStop = &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: append(command, own...)}}
}

// OnlyStopsRay reports whether a hook's command runs `ray stop` and nothing else.
func OnlyStopsRay(command []string) bool { return onlyRayStop.MatchString(strings.Join(command, " ")) }

// hookCommand returns a command that does what the kubelet would do for a hook, or nil if that is nothing.
func (b *podBuilder) hookCommand(hook *corev1.LifecycleHandler) []string {
	switch {
	case hook.Exec != nil:
		return hook.Exec.Command
	case hook.Sleep != nil:
		return []string{"sleep", strconv.FormatInt(hook.Sleep.Seconds, 10)}
	case hook.HTTPGet == nil:
		return nil
	}
	get := hook.HTTPGet
	setEnv(b.ray(), fromField(envPodIP, "status.podIP"))
	port := int32(get.Port.IntValue())
	if port == 0 {
		port = declaredPort(b.ray(), get.Port.StrVal, 0)
	}
	command := append(bash(b.options.LoginShell), runPython, fetchProgram,
		string(get.Scheme), get.Host, strconv.Itoa(int(port)), "/"+strings.TrimPrefix(get.Path, "/"))
	for _, header := range get.HTTPHeaders {
		command = append(command, header.Name, header.Value)
	}
	return command
}
