openapi: 3.0.3
info:
  title: raykeeper-server
  description: Ray's objects, their history and the doctor. Every request has the Kubernetes rights of its bearer token.
security:
  - kubernetesToken: []

x-each-kind:
  schemas:
    KINDList:
      type: object
      properties:
        metadata: {$ref: "#/components/schemas/v1.ListMeta"}
        items: {type: array, items: {$ref: "#/components/schemas/KIND"}}
  paths:
    /apis/ray.io/v1/RESOURCE:
      get:
        operationId: listAllKINDs
        summary: List or watch the KINDs of all namespaces
        parameters: &listing
          - {name: labelSelector, in: query, schema: {type: string}}
          - {name: fieldSelector, in: query, schema: {type: string}}
          - {name: limit, in: query, schema: {type: integer}}
          - {name: continue, in: query, schema: {type: string}}
          - {name: resourceVersion, in: query, schema: {type: string}}
          - {name: watch, in: query, description: "Stream a line {type, object} for each change.", schema: {type: boolean}}
        responses: &list
          "200": {description: The objects., content: {application/json: {schema: {$ref: "#/components/schemas/KINDList"}}}}
          default: &status {$ref: "#/components/responses/Status"}
    /apis/ray.io/v1/namespaces/{namespace}/RESOURCE:
      parameters: [&namespace {name: namespace, in: path, required: true, schema: {type: string}}]
      get: {operationId: listKINDs, summary: List or watch the KINDs of a namespace, parameters: *listing, responses: *list}
      post:
        operationId: createKIND
        summary: Create a KIND
        description: "A head or worker group may have `computeTemplate: NAME`. The request is sent to Kubernetes once."
        requestBody: &whole
          required: true
          content:
            application/json: {schema: {$ref: "#/components/schemas/KIND"}}
            application/yaml: {schema: {$ref: "#/components/schemas/KIND"}}
        responses:
          "201": &object {description: The object., content: {application/json: {schema: {$ref: "#/components/schemas/KIND"}}}}
          default: *status
    /apis/ray.io/v1/namespaces/{namespace}/RESOURCE/{name}:
      parameters: [*namespace, &name {name: name, in: path, required: true, schema: {type: string}}]
      get: {operationId: getKIND, summary: Read a KIND, responses: &one {"200": *object, default: *status}}
      put: {operationId: replaceKIND, summary: "Replace a KIND, with its compute templates", requestBody: *whole, responses: *one}
      patch:
        operationId: patchKIND
        summary: Change a KIND
        requestBody:
          required: true
          content:
            application/merge-patch+json: {schema: {type: object}}
            application/json-patch+json: {schema: {type: array, items: {type: object}}}
        responses: *one
      delete: {operationId: deleteKIND, summary: Delete a KIND, responses: {"200": {description: It is deleted.}, default: *status}}
    /doctor/v1/namespaces/{namespace}/RESOURCE/{name}:
      parameters: [*namespace, *name]
      get:
        operationId: examineKIND
        summary: Say why a KIND is not working
        responses: &report {"200": {$ref: "#/components/responses/Report"}, default: *status}

paths:
  /apis/events.k8s.io/v1/namespaces/{namespace}/events:
    parameters: [*namespace]
    get:
      operationId: listEvents
      summary: List or watch the events of Ray's objects
      parameters: *listing
      responses:
        "200": {description: An EventList of events.k8s.io/v1., content: &anyObject {application/json: {schema: {type: object}}}}
        default: *status
  /api/v1/namespaces/{namespace}/services/{service}/proxy/{path}:
    description: Any method reaches a Service of Ray, and so its Jobs API. Replies stream, and a WebSocket follows a log.
    parameters:
      - *namespace
      - {name: service, in: path, required: true, description: "NAME, NAME:PORT or SCHEME:NAME:PORT.", schema: {type: string}}
      - {name: path, in: path, required: true, description: It may hold slashes., schema: {type: string}}
      - {name: X-Ray-Authorization, in: header, description: "Bearer TOKEN, for a cluster that wants one.", schema: {type: string}}
    get: {operationId: getFromRay, summary: Read from Ray, responses: &fromRay {default: {description: Ray's reply.}}}
    post: {operationId: postToRay, summary: Post to Ray, requestBody: {content: *anyObject}, responses: *fromRay}
    put: {operationId: putToRay, summary: Put to Ray, requestBody: {content: *anyObject}, responses: *fromRay}
    delete: {operationId: deleteFromRay, summary: Delete in Ray, responses: *fromRay}
  /doctor/v1/namespaces:
    get: {operationId: examineAll, summary: Examine every Ray object, responses: *report}
  /doctor/v1/namespaces/{namespace}:
    parameters: [*namespace]
    get: {operationId: examineNamespace, summary: Examine every Ray object of a namespace, responses: *report}
  /history/v1/records:
    get:
      operationId: listRecords
      summary: List past and running jobs and sessions, the latest first
      parameters:
        - {name: namespace, in: query, schema: {type: string}}
        - {name: kind, in: query, schema: {type: string}}
        - {name: name, in: query, schema: {type: string}}
        - {name: uid, in: query, schema: {type: string}}
        - {name: id, in: query, schema: {type: string}}
        - {name: result, in: query, schema: {type: string, enum: [Running, Succeeded, Failed, Stopped, Ended]}}
        - {name: since, in: query, schema: {type: string, format: date-time}}
        - {name: until, in: query, schema: {type: string, format: date-time}}
        - {name: limit, in: query, description: 0 is no limit., schema: {type: integer, default: 100}}
      responses:
        "200": {description: The records., content: {application/json: {schema: {$ref: "#/components/schemas/record.List"}}}}
        default: &line {$ref: "#/components/responses/Line"}
  /history/v1/watch:
    get:
      operationId: watchRecords
      summary: Stream all records, and then their changes
      description: The stream ends when the namespaces that the caller may read change. Start it again then.
      parameters: [{name: kind, in: query, schema: {type: string, enum: [RayJob, RayCluster]}}]
      responses:
        "200": {description: One to a line., content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/record.Changes"}}}}
        default: *line
  /history/v1/namespaces/{namespace}/records/{id}:
    parameters: &record [*namespace, &id {name: id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getRecord
      summary: Read what happened
      responses:
        "200": {description: The record., content: {application/json: {schema: {$ref: "#/components/schemas/record.Details"}}}}
        default: *line
  /history/v1/namespaces/{namespace}/records/{id}/doctor:
    parameters: *record
    get:
      operationId: examineRecord
      summary: Say why a past job or session failed
      responses: {"200": {$ref: "#/components/responses/Report"}, default: *line}
  /history/v1/namespaces/{namespace}/records/{id}/session:
    parameters: *record
    get:
      operationId: getMainSession
      summary: Find the session whose dashboard shows the record
      responses:
        "200": {description: The session., content: {application/json: {schema: {$ref: "#/components/schemas/record.Summary"}}}}
        default: *line
  /history/v1/namespaces/{namespace}/records/{id}/pods/{name}:
    parameters: [*namespace, *id, *name]
    get:
      operationId: getPastPod
      summary: Read the manifest of one of the record's Pods
      responses: {"200": {description: The Pod., content: *anyObject}, default: *line}
  /history/v1/namespaces/{namespace}/records/{id}/driver-log:
    parameters: *record
    get:
      operationId: getDriverLog
      summary: Read a job's log
      parameters: [{name: attempt, in: query, description: "From 1. By default, the last.", schema: {type: integer}}]
      responses: &lines {"200": {description: The lines., content: {text/plain: {schema: {type: string}}}}, default: *line}
  /history/v1/namespaces/{namespace}/records/{id}/search:
    parameters: *record
    get:
      operationId: searchLogs
      summary: Search the logs of the driver and of every worker
      parameters: [{name: pattern, in: query, required: true, description: A regular expression of RE2., schema: {type: string}}]
      responses: *lines
  /history/v1/namespaces/{namespace}/records/{id}/logs.tar:
    parameters: *record
    get:
      operationId: getLogs
      summary: Download all logs, with a folder for each Pod
      parameters: [{name: nodeType, in: query, schema: {type: string, enum: [head, worker]}}]
      responses:
        "200": {description: The archive., content: {application/x-tar: {schema: {type: string, format: binary}}}}
        default: *line
  /history/v1/namespaces/{namespace}/records/{id}/dashboard/{path}:
    parameters: [*namespace, *id, {name: path, in: path, required: true, description: It may hold slashes., schema: {type: string}}]
    get: {operationId: getFromPastRay, summary: Ask the dashboard of a past session, responses: *fromRay}

components:
  securitySchemes:
    kubernetesToken: {type: http, scheme: bearer}
  responses:
    Status: {description: An error., content: {application/json: {schema: {$ref: "#/components/schemas/v1.Status"}}}}
    Line: {description: An error., content: {text/plain: {schema: {type: string}}}}
    Report: {description: "The findings, the root cause first.", content: {application/json: {schema: {$ref: "#/components/schemas/doctor.Report"}}}}
  schemas: {}
