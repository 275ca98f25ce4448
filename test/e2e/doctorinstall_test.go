package e2e

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// doctorSays waits until the doctor exits with a status and says some words about the namespace.
func (s *scene) doctorSays(status int, words ...string) {
	s.Helper()
	s.eventually(func() error {
		command := exec.CommandContext(s.Context(), "raykeeper", "doctor", "--namespace", s.namespace)
		screen, _ := command.CombinedOutput()
		text := strings.Join(strings.Fields(string(screen)), " ")
		for _, word := range words {
			if !strings.Contains(text, word) {
				return fmt.Errorf("the doctor does not say %q:\n%s", word, screen)
			}
		}
		if got := command.ProcessState.ExitCode(); got != status {
			return fmt.Errorf("the doctor exits %d, want %d:\n%s", got, status, screen)
		}
		s.Logf("\n%s", screen)
		return nil
	})
}

// waitHealthyInstall waits until the doctor has no finding on the install, not even a warning.
func (s *scene) waitHealthyInstall() {
	s.Helper()
	complaint := regexp.MustCompile(`NoOperator|OperatorDown|OperatorHeldBack|NotWatched|CRD|PermissionMissing|permissions of`)
	s.eventually(func() error {
		report, err := run(s.Context(), "", "raykeeper", "doctor", "--namespace", s.namespace, "-o", "json")
		if err == nil && complaint.MatchString(report) {
			err = errors.New("a finding on a healthy install")
		}
		if err != nil {
			return fmt.Errorf("%w\n%s", err, report)
		}
		return nil
	})
}

// It runs alone, since it removes the operator that all other tests share.
func TestDoctorOnBrokenInstalls(t *testing.T) {
	if !*longer || !*install {
		t.Skip("a longer test that installs the chart: it runs with -full and -install")
	}
	s, other := newSerialScene(t), newSerialScene(t)
	s.needCommandLine()
	s.step("healthy, cluster-wide", s.waitHealthyInstall)
	s.step("outdated CRD", func() {
		defer s.kubectl("apply", "--server-side", "--force-conflicts", "-f", chart+"/crds/rayclusters.yaml")
		s.kubectl("patch", "crd", "rayclusters.ray.io", "--type=json", "-p",
			`[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/tlsOptions"}]`)
		s.doctorSays(1, "rayclusters.ray.io is outdated", "spec.tlsOptions")
	})
	s.step("scaled to zero", func() {
		t.Cleanup(func() {
			s.kubectl("delete", "deployments", "--all")
			s.must(findOperator())
		})
		s.stopOperator(operator.namespace)
		s.doctorSays(1, "is scaled to zero")
	})
	s.step("no operator", func() {
		_, err := run(s.Context(), "", "helm", "uninstall", "raykeeper", "--namespace", operator.namespace)
		s.must(err)
		s.doctorSays(1, "no Ray operator runs")
	})
	s.step("an operator outside the cluster, which holds another back", func() {
		laptop := exec.CommandContext(s.Context(), "raykeeper-operator", "--metrics-addr=0", "--health-probe-bind-address=0",
			"--leader-election-namespace", other.namespace, "--watch-namespace", other.namespace)
		s.must(laptop.Start())
		defer func() { s.must(errors.Join(laptop.Process.Signal(os.Interrupt), laptop.Wait())) }()
		other.doctorSays(0, "whose credentials")
		s.doctorSays(1, "no operator watches namespace "+s.namespace)
		s.installOperator(fmt.Sprintf("{singleNamespaceInstall: true, watchNamespace: [%s, %s]}", s.namespace, other.namespace))
		s.doctorSays(1, "is held back by", "manages namespace "+other.namespace+" too")
	})
	s.step("healthy, in several namespaces", func() { s.waitHealthyInstall(); other.waitHealthyInstall() })
	s.step("healthy, in one namespace", func() {
		s.helm("{singleNamespaceInstall: true}", append([]string{"upgrade", "raykeeper", chart, "--wait"}, helmValues...)...)
		s.waitHealthyInstall()
		other.doctorSays(1, "no operator watches namespace "+other.namespace, "watches only "+s.namespace)
	})
	s.step("a missing permission, and the rule that mends it", func() {
		var role struct{ Rules []map[string][]string }
		s.get(&role, "role", "raykeeper")
		for _, rule := range role.Rules {
			if rule["resources"][0] == "services" {
				rule["resources"] = []string{"podtemplates"}
			}
		}
		s.kubectl("patch", "role", "raykeeper", "--type=json", "-p", s.patch([]edit{set("/rules", role.Rules)}))
		s.doctorSays(1, "services in namespace "+s.namespace)
		report, _ := run(s.Context(), "", "raykeeper", "doctor", "--namespace", s.namespace, "-o", "json")
		rule := strings.ReplaceAll(regexp.MustCompile(`\{\\"verbs[^}]*\}`).FindString(report), `\"`, `"`)
		s.kubectl("patch", "role", "raykeeper", "--type=json", "-p", s.patch([]edit{set("/rules/-", inline(rule))}))
		s.waitHealthyInstall()
	})
	s.step("crashing", func() {
		s.kubectl("set", "env", "deployment/raykeeper", "ENABLE_LOGIN_SHELL=perhaps")
		s.doctorSays(1, "has no ready Pod", "set it to true or false")
	})
}

// Every secret in the file begins with zq7, and its init container prints them and fails, so Ray never starts.
func TestBundleHasNoSecrets(t *testing.T) {
	s := quick(t)
	s.needCommandLine()
	s.kubectl("create", "secret", "generic", "hub", "--from-literal=token=zq7-from-a-secret")
	s.apply("testdata/planted.yaml")
	s.doctorSays(1, "exited with code 7")
	target := filepath.Join(s.TempDir(), "bundle.tar.gz")
	s.eventually(func() error {
		doctor := exec.CommandContext(s.Context(), "raykeeper", "doctor", "rayjob/planted", "--namespace", s.namespace, "--bundle", target)
		output, _ := doctor.CombinedOutput()
		all, err := unpack(target)
		if err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		if leaks := regexp.MustCompile(`.*zq7.*`).FindAllString(all, -1); len(leaks) > 0 {
			s.Fatalf("secrets in the bundle:\n%s", strings.Join(leaks, "\n"))
		}
		for _, want := range []string{
			`/rayjob/planted.yaml`, `/raycluster/planted-`, `/service/planted-`, `/deployment/raykeeper.yaml`, `/raykeeper.log\n.*starting`,
			`/leak(.previous)?.log\nI know \[removed\]`, `/events.txt\n.*Normal`,
			`(?s)/report.txt\n.*exited\s+with\s+code\s+7`, `python train.py`,
		} {
			if !regexp.MustCompile(want).MatchString(all) {
				return fmt.Errorf("the bundle lacks %s:\n%s", want, all)
			}
		}
		return nil
	})
}

// unpack returns the name and the content of each member of an archive.
func unpack(file string) (string, error) {
	in, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer in.Close()
	unzipped, err := gzip.NewReader(in)
	if err != nil {
		return "", err
	}
	var all strings.Builder
	for members := tar.NewReader(unzipped); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return all.String(), nil
		} else if err != nil {
			return "", err
		}
		all.WriteString(header.Name + "\n")
		if _, err := io.Copy(&all, members); err != nil {
			return "", err
		}
	}
}
