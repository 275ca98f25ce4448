# A Prometheus rule file. The chart writes its Service's name in the matchers on job, and its own
# namespace in those on namespace. Without the chart, do the same by hand.
groups:
  - name: raykeeper.operator
    rules:
      - alert: RaykeeperDown
        expr: >-
          absent(up{job="raykeeper", namespace="raykeeper-system"})
          or max by (namespace, job) (up{job="raykeeper", namespace="raykeeper-system"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the operator answers Prometheus.
          description: >-
            Ray Pods keep running, but none is replaced or scaled, and no job starts.
            See kubectl -n {{ $labels.namespace }} describe deployment {{ $labels.job }}.
      - alert: RaykeeperNoLeader
        expr: max by (namespace, job) (leader_election_master_status{job="raykeeper", namespace="raykeeper-system"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the operator leads.
          description: >-
            Another process holds the Lease, or the operator holds back or may not take it.
            See kubectl -n {{ $labels.namespace }} logs deployment/{{ $labels.job }}.
      - alert: RaykeeperHeldBack
        expr: max by (namespace, holder) (raykeeper_held_back{job="raykeeper"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The operator holds back for another operator.
          description: >-
            {{ $labels.holder }} holds the Lease in {{ $labels.namespace }} and manages the same objects.
            Stop one of the two operators, or give them different namespaces.
      - alert: RaykeeperPermissionMissing
        expr: max by (verb, group, resource, namespace, feature) (raykeeper_permission_missing{job="raykeeper"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The operator lacks a permission.
          description: >-
            {{ $labels.feature }} needs to {{ $labels.verb }} {{ $labels.resource }} in
            {{ or $labels.namespace "all namespaces" }}. The operator's log has the rule to add.
      - alert: RaykeeperReconcileErrors
        expr: >-
          sum by (namespace, job, controller) (rate(controller_runtime_reconcile_errors_total{job="raykeeper", namespace="raykeeper-system"}[20m]))
          / sum by (namespace, job, controller) (rate(controller_runtime_reconcile_total{job="raykeeper", namespace="raykeeper-system"}[20m])) > 0.25
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Many passes of a controller fail.
          description: >-
            {{ $value | humanizePercentage }} of the passes of {{ $labels.controller }} fail.
            See kubectl -n {{ $labels.namespace }} logs deployment/{{ $labels.job }}.
      - alert: RaykeeperAPIErrors
        expr: >-
          sum by (namespace, job) (rate(rest_client_requests_total{job="raykeeper", namespace="raykeeper-system", code=~"5..|429|<error>"}[5m]))
          / sum by (namespace, job) (rate(rest_client_requests_total{job="raykeeper", namespace="raykeeper-system"}[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server fails or throttles the operator's requests.
          description: "{{ $value | humanizePercentage }} of the operator's requests get no answer, a 5xx or a 429."

  # These leave the reason out of an alert's identity: a cause that changes must not restart its clock.
  - name: raykeeper.objects
    rules:
      - alert: RayServiceDown
        expr: max by (namespace, name) (raykeeper_object_not_ready{job="raykeeper", state="down"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A RayService that has served takes no requests.
          description: For the cause and the fix, run kubectl -n {{ $labels.namespace }} describe rayservice {{ $labels.name }}.
      - alert: RayObjectStalled
        expr: max by (kind, namespace, name) (raykeeper_object_not_ready{job="raykeeper", state="stalled"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} waits for an edit.
          description: For the cause and the fix, run kubectl -n {{ $labels.namespace }} describe {{ $labels.kind }} {{ $labels.name }}.
      - alert: RayObjectFaulty
        # A Pod that crashes in a loop looks sound for a moment at each start.
        expr: max by (kind, namespace, name) (max_over_time(raykeeper_object_not_ready{job="raykeeper", state="faulty"}[3m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} has a fault that does not pass.
          description: For the cause and the fix, run kubectl -n {{ $labels.namespace }} describe {{ $labels.kind }} {{ $labels.name }}.
      - alert: RayObjectSlow
        expr: max by (kind, namespace, name) (raykeeper_object_not_ready{job="raykeeper", state="progressing", reason!="Queued"})
        for: 1h
        labels: {severity: info}
        annotations:
          summary: A {{ $labels.kind }} has been under way for an hour, with no fault in sight.
          description: To see what it waits for, run kubectl -n {{ $labels.namespace }} describe {{ $labels.kind }} {{ $labels.name }}.
      - alert: RayJobFailed
        # A failed job may stay for ever. Its alert ends after 15 minutes.
        expr: >-
          max by (namespace, name, reason) (raykeeper_object_not_ready{job="raykeeper", state="failed"})
          unless max by (namespace, name, reason) (max_over_time(raykeeper_object_not_ready{job="raykeeper", state="failed"}[1h] offset 15m))
        labels: {severity: info}
        annotations:
          summary: A RayJob has failed.
          description: >-
            The reason is {{ $labels.reason }}. For the evidence, run
            kubectl -n {{ $labels.namespace }} describe rayjob {{ $labels.name }}.

  - name: raykeeper.autoscaling
    rules:
      - alert: RayAutoscalerFailing
        expr: >-
          max by (namespace, name) (raykeeper_autoscaler_ready{job="raykeeper",
          reason!~"AutoscalerStarting|AutoscalerPaused|DemandInfeasible|GroupBackedOff"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A RayCluster does not follow demand.
          description: See AutoscalerReady in kubectl -n {{ $labels.namespace }} describe raycluster {{ $labels.name }}.
      - alert: RayDemandInfeasible
        expr: >-
          max by (namespace, name) (raykeeper_autoscaler_infeasible_requests{job="raykeeper"}) > 0
          or max by (namespace, name) (raykeeper_autoscaler_ready{job="raykeeper", reason="DemandInfeasible"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Work waits that no worker group can hold.
          description: See AutoscalerReady in kubectl -n {{ $labels.namespace }} describe raycluster {{ $labels.name }}.
      - alert: RayGroupBlocked
        expr: max by (namespace, name, group, reason) (raykeeper_autoscaler_group_blocked{job="raykeeper"})
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Work waits for a worker group that may not grow.
          description: Group {{ $labels.group }} of RayCluster {{ $labels.namespace }}/{{ $labels.name }} is held by {{ $labels.reason }}.
