package cli

import (
	"context"
	"errors"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"
)

var commands = map[string]func(*testscript.TestScript, bool, []string){
	"cluster":    cluster,
	"operator":   operator,
	"kubelet":    kubelet,
	"kubectl":    kubectl,
	"exits":      exits,
	"eventually": eventually,
}

// cluster gives the script the namespace $NS, and a $KUBECONFIG in which it is the administrator's default.
func cluster(ts *testscript.TestScript, _ bool, _ []string) {
	if testing.Short() {
		ts.Value(testKey{}).(testscript.T).Skip("the rest needs an API server")
	}
	ts.Check(startAPIServer())
	namespace, err := admin.CoreV1().Namespaces().Create(context.Background(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "script-"}}, metav1.CreateOptions{})
	ts.Check(err)
	config, err := clientcmd.Load(controlPlane.KubeConfig)
	ts.Check(err)
	config.Contexts[config.CurrentContext].Namespace = namespace.Name
	ts.Setenv("NS", namespace.Name)
	ts.Setenv("KUBECONFIG", ts.MkAbs(".home/kubeconfig"))
	ts.Check(clientcmd.WriteToFile(*config, ts.Getenv("KUBECONFIG")))
}

type testKey struct{}

// operator [FLAG...] runs an operator for $NS until the script ends.
func operator(ts *testscript.TestScript, _ bool, args []string) {
	var output strings.Builder
	flags := []string{
		"--kubeconfig", ts.Getenv("KUBECONFIG"), "--watch-namespace", ts.Getenv("NS"), "--metrics-addr=0", "--health-probe-bind-address=0",
	}
	cmd := exec.CommandContext(context.Background(), "raykeeper-operator", append(flags, args...)...)
	cmd.Stdout, cmd.Stderr = &output, &output
	ts.Check(cmd.Start())
	ts.Defer(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		ts.Logf("the operator's log:\n%s", &output)
	})
}

// kubelet [SELECTOR] reports the present and future Pods of $NS ready, or those with some labels.
func kubelet(ts *testscript.TestScript, _ bool, args []string) {
	config, err := clientcmd.BuildConfigFromFlags("", ts.Getenv("KUBECONFIG"))
	ts.Check(err)
	config.QPS = -1
	core := kubernetes.NewForConfigOrDie(config).CoreV1()
	ctx, cancel := context.WithCancel(context.Background())
	pods := core.Pods(ts.Getenv("NS"))
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewFilteredListWatchFromClient(core.RESTClient(), "pods", ts.Getenv("NS"), func(o *metav1.ListOptions) {
			o.LabelSelector = strings.Join(args, ",")
		}),
		ObjectType: &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: func(added any) {
			// It fails for a Pod that is gone. Any other failure shows as a Pod that is not ready.
			_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
				pod, err := pods.Get(ctx, added.(*corev1.Pod).Name, metav1.GetOptions{})
				if err == nil {
					_, err = pods.UpdateStatus(ctx, ready(pod), metav1.UpdateOptions{})
				}
				return err
			})
		}},
	})
	var running sync.WaitGroup
	running.Go(func() { informer.RunWithContext(ctx) })
	ts.Defer(func() {
		cancel()
		running.Wait()
	})
}

func ready(pod *corev1.Pod) *corev1.Pod {
	pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, "127.1.2.3" // The operator dials it, so it is a loopback address.
	pod.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue},
		{Type: corev1.PodReady, Status: corev1.ConditionTrue},
	}
	pod.Status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: true, Started: new(true),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
		})
	}
	return pod
}

// kubectl ARG... is short for exec kubectl.
func kubectl(ts *testscript.TestScript, negated bool, args []string) {
	if err := ts.Exec("kubectl", args...); (err != nil) != negated {
		ts.Fatalf("kubectl: unexpected result: %v", err)
	}
}

// exits STATUS PROGRAM ARG... demands an exact exit status.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM ARG...")
	}
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// [!] eventually PATTERN PROGRAM ARG... runs a program until its stdout matches, or no longer does.
func eventually(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) < 2 {
		ts.Fatalf("usage: eventually PATTERN PROGRAM ARG...")
	}
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	for deadline := time.Now().Add(*patience); ; time.Sleep(300 * time.Millisecond) {
		if _, exited := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); exited && negated {
			ts.Logf("the program failed")
		} else if pattern.MatchString(ts.ReadFile("stdout")) != negated {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("still waiting for %q after %s", args[0], *patience)
		}
	}
}
