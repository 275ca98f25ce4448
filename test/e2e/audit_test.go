package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
)

// refusingNamespaces holds the namespaces in which a test makes admission refuse the operator.
var refusingNamespaces sync.Map

// expectRefusals excuses the 403s that admission gives to Pods of this namespace, never those of RBAC.
func (s *scene) expectRefusals() { refusingNamespaces.Store(s.namespace, true) }

// otherOperators holds the user names of raykeeper-server, and of the operators that tests install. They get no 403 either.
var otherOperators sync.Map

type auditEvent struct {
	Verb, RequestURI string
	User             struct{ Username string }
	ObjectRef        struct{ Namespace, Resource string }
	ResponseStatus   struct {
		Code    int
		Message string
	}
	Annotations map[string]string
}

func (e auditEvent) excused() bool {
	_, expected := refusingNamespaces.Load(e.ObjectRef.Namespace)
	return expected && e.ObjectRef.Resource == "pods" && e.Annotations["authorization.k8s.io/decision"] == "allow"
}

// checkAuditLog fails if the API server has answered the operator with 403. Only the lab offers its log.
func checkAuditLog() error {
	file := os.Getenv("LAB_AUDIT_LOG")
	if file == "" {
		fmt.Println("the audit log is not checked: LAB_AUDIT_LOG is not set")
		return nil
	}
	log, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	user := "system:serviceaccount:" + operator.namespace + ":" + operator.account
	var (
		requests int
		refused  []error
	)
	// The API server may be in the middle of the last line.
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return fmt.Errorf("reading %s: %w", file, err)
		}
		if _, other := otherOperators.Load(event.User.Username); !other && event.User.Username != user {
			continue
		}
		requests++
		if event.ResponseStatus.Code == http.StatusForbidden && !event.excused() {
			refused = append(refused, fmt.Errorf("403 for the operator: %s %s: %s",
				event.Verb, event.RequestURI, event.ResponseStatus.Message))
		}
	}
	if requests == 0 {
		return fmt.Errorf("%s holds no request of %s, so it proves nothing", file, user)
	}
	fmt.Printf("the audit log holds %d entries for the operator, and %d unexpected 403s\n", requests, len(refused))
	return errors.Join(refused...)
}
