# The JSON Schema of a Pipeline file. Its tests compare each mapping's keys with those that kk reads.
$schema: https://json-schema.org/draft/2020-12/schema
title: KubeKeel Pipeline
type: object
additionalProperties: false
required: [apiVersion, kind, spec]
properties:
  apiVersion: {const: kubekeel/v1}
  kind: {const: Pipeline}
  metadata:
    type: object
    additionalProperties: false
    properties: {name: &text {type: [string, number, boolean]}}
  spec:
    type: object
    additionalProperties: false
    required: [modules]
    properties:
      vars: {type: object, description: The defaults of the variables}
      modules:
        type: array
        minItems: 1
        items: {if: {required: [include]}, then: {$ref: "#/$defs/include"}, else: {$ref: "#/$defs/module"}}
$defs:
  include:
    type: object
    additionalProperties: false
    properties:
      include: {type: string, description: "Another Pipeline file, whose modules stand here"}
      name: {type: string, description: Begins the names of those modules}
      vars: {type: object, description: Variables for those modules}
      when: &condition {type: [string, boolean], description: "A template, or what would stand between its braces"}
  module:
    type: object
    additionalProperties: false
    required: [name, tasks]
    properties:
      name: *text
      after: {type: [string, array], description: The modules that must finish first. The default is the one above}
      batch: {type: integer, minimum: 1, description: Run all the tasks on this many hosts at a time}
      when: *condition
      lockstep: {type: boolean, default: true, description: "With false, each host goes through the tasks at its own pace"}
      tasks: {type: array, minItems: 1, items: {$ref: "#/$defs/task"}}
  task:
    type: object
    additionalProperties: false
    required: [name]
    oneOf: [
      {required: [command]}, {required: [template]}, {required: [copy]}, {required: [fetch]}, {required: [file]},
      {required: [line]}, {required: [package]}, {required: [service]}, {required: [reboot]}, {required: [kubectl]},
      {required: [helm]}, {required: [set]}, {required: [print]}, {required: [fail]},
    ]
    properties:
      name: *text
      desc: {type: string, description: Shown while the task runs}
      hosts: {type: [string, array], description: "Roles, hosts or first-master. The default is all"}
      env: {type: object, additionalProperties: *text, description: "The environment of command, unless and rollback"}
      when: *condition
      unless: {type: string, description: A script that changes nothing. Exit 0 means there is nothing to do}
      creates: {type: string, description: A path. If it exists there is nothing to do}
      readOnly: {type: boolean, description: "The command changes nothing, and runs in a dry run too"}
      register: {type: string, description: Keep the outcome as .Results.NAME}
      loop: {type: [array, string], description: "A list, or one {{ }} that yields one"}
      until: *condition
      retry:
        type: object
        additionalProperties: false
        properties: {attempts: &count {type: integer, minimum: 1}, delay: &time {type: [string, integer], description: "Such as 90s"}}
      timeout: *time
      parallel: *count
      exclusive: {type: string, description: A name that only one task holds on a host at a time}
      ignoreErrors: {type: boolean, description: A failure is a warning}
      sudo: {type: boolean, default: true, description: "With false, the command runs as the login user"}
      rollback: {type: string, description: A script for the hosts where the task failed}
      secret: {type: boolean, description: "Show no diff, and mask the output"}
      command: {type: [string, boolean], description: A script for sh. It is not a template}
      template:
        type: object
        additionalProperties: false
        required: [dest]
        oneOf: &source [{required: [src]}, {required: [content]}]
        properties: &file
          src: {type: string, description: A path from this file's folder}
          content: *text
          dest: &path {type: string, description: A full path on the host}
          mode: &mode {type: [string, integer], description: 'In octal, such as "0644"'}
          owner: &owner {type: [string, integer], description: "user, or user:group"}
          validate: &validate {type: string, description: 'A script that must accept the new content, at "$FILE"'}
      copy:
        type: object
        additionalProperties: false
        required: [dest]
        oneOf: *source
        properties:
          <<: *file
          mode: {type: [string, integer], description: "In octal, or preserve"}
          delete: {type: boolean, description: Remove from a folder what src does not have}
      fetch:
        type: object
        additionalProperties: false
        required: [src, dest]
        properties: {src: *path, dest: {type: string, description: A folder on the workstation}}
      file:
        type: object
        additionalProperties: false
        required: [path]
        properties:
          path: *path
          state: {anyOf: [{enum: [directory, link, absent]}, &template {type: string, pattern: '\{\{'}]}
          target: {type: string, description: Where a link leads}
          mode: *mode
          owner: *owner
      line:
        type: object
        additionalProperties: false
        required: [path]
        properties:
          path: *path
          line: *text
          match: {type: string, description: A pattern for the lines that line stands for}
          before: {type: string, description: A pattern for the line above which a new one is put}
          state: &presence {anyOf: [{enum: [present, absent]}, *template]}
          create: {type: boolean, description: Make a missing file}
          validate: *validate
      package:
        type: object
        additionalProperties: false
        required: [name]
        properties: {name: {type: [string, array]}, state: *presence}
      service:
        type: object
        additionalProperties: false
        required: [name]
        properties:
          name: *text
          state: {anyOf: [{enum: [running, started, stopped, restarted]}, *template]}
          enabled: {type: [boolean, string]}
          restartOn: {type: [string, array], description: Restart when one of these files has changed}
      reboot:
        type: object
        additionalProperties: false
        properties: {timeout: *time}
      kubectl:
        type: object
        additionalProperties: false
        oneOf: [{required: [apply]}, {required: [args]}]
        properties: {apply: {type: string, description: "A template, or its path"}, args: {type: array}, namespace: *text}
      helm:
        type: object
        additionalProperties: false
        required: [release, chart]
        properties:
          {release: *text, chart: *text, namespace: *text, values: {type: [object, string]}, repo: *text, version: *text, wait: {type: boolean}}
      set: {type: object, description: "Variables, for the rest of the run on that host"}
      print: *text
      fail: *text
