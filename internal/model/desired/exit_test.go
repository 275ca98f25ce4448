package desired_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// The programs of the hook need real Ray, so test/e2e runs them. Here, each step only says that it has run.
func TestHookKeepsTheUsersOwn(t *testing.T) {
	for own, want := range map[string]string{
		``: "drain 30\n",
		`{exec: {command: [save, "two words", $HOME, "a;b"]}}`: "save [two words] [$HOME] [a;b]\ndrain 30\n",
		`{exec: {command: [broken]}}`:                          "drain 30\nexit status 3",
		`{sleep: {seconds: 7}}`:                                "sleep [7]\ndrain 30\n",
		`{exec: {command: [/bin/sh, -c, ray stop]}}`:           "drain 30\nray [stop]\n",
		`{exec: {command: [ray, stop, --force]}}`:              "drain 30\nray [stop] [--force]\n",
		`{exec: {command: [/bin/bash, -c, --, "ray stop;"]}}`:  "drain 30\nray [stop]\n",
		`{exec: {command: [/bin/sh, -c, "save; ray stop"]}}`:   "save\nray [stop]\ndrain 30\n",
		`{exec: {command: [/bin/sh, -c, "ray stop\nsave"]}}`:   "ray [stop]\nsave\ndrain 30\n",
		`{httpGet: {port: admin, path: quit}}`:                 "fetch   9000 /quit\ndrain 30\n",
	} {
		image, c := newImage(t), newCluster()
		steps := filepath.Join(string(image), "steps")
		for _, name := range []string{"save", "sleep", "ray"} {
			image.add(t, name, `{ printf `+name+`; for word; do printf ' [%s]' "$word"; done; echo; } >>`+steps)
		}
		image.add(t, "broken", "exit 3")
		image.add(t, "python", `if [[ $4 == *http.client* ]]; then echo fetch "${@:5}"; else echo drain $5; fi >>`+steps)
		poolRay(c).Ports = []corev1.ContainerPort{{ContainerPort: 1}, {Name: "admin", ContainerPort: 9000}}
		if own != "" {
			poolRay(c).Lifecycle = decode[corev1.Lifecycle](t, "preStop: "+own)
		}
		argv := worker(c).Spec.Containers[0].Lifecycle.PreStop.Exec.Command
		hook := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		hook.Env = []string{"PATH=" + string(image)}
		failure := hook.Run()
		ran, _ := os.ReadFile(steps)
		if failure != nil {
			ran = append(ran, failure.Error()...)
		}
		equal(t, own, string(ran), want)
	}
}

func TestOnlyWorkersGetTheHook(t *testing.T) {
	c := newCluster()
	equal(t, "the head's hooks", desired.HeadPod(c, defaults).Spec.Containers[0].Lifecycle, nil)
	c.Annotations = texts{rayv1.AnnotationGracefulExit: "false"}
	equal(t, "the hooks of a worker that opts out", worker(c).Spec.Containers[0].Lifecycle, nil)
}
