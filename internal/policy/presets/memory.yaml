# For @modelcontextprotocol/server-memory. The server loses changes that it is
# sent in parallel, so each rule has it take one at a time: a rule that reads
# before or after a call does that by itself.
version: 1
server: memory
data: [MEMORY_FILE_PATH]

tools:
  read_graph: {readOnly: true}
  search_nodes: {readOnly: true}
  open_nodes: {readOnly: true}

  # The arguments of a create may name what was there, so the undo goes by the result.
  create_entities:
    timeout: 1m
    before:
      # The server shows no field that it does not know, and drops them all at its next write.
      dropped: &dropped
        fileFrom: MEMORY_FILE_PATH
        keep: >-
          split(read.text, "\n") | filter(trim(#) != "")
          | filter(let line = fromJSON(#); len(line) > 4 || line.type not in ["entity", "relation"])
      # A relation can name an entity that does not exist yet. The undo's delete would drop it.
      relations:
        call: read_graph
        keep: >-
          let names = filter(map(args.entities, .name), # not in map(read.data.entities, .name));
          filter(read.data.relations, .from in names || .to in names)
    after:
      entities:
        call: read_graph
        keep: >-
          let names = map(result.data.entities, .name);
          concat(
            filter(read.data.entities, .name in names),
            filter(read.data.relations, .from in names || .to in names)
          ) | map(toJSON(#)) | sort()
    undo:
      - when: len(result.data.entities) > 0
        call: delete_entities
        args: {entityNames: "map(result.data.entities, .name)"}
      - when: len(before.relations) > 0
        call: create_relations
        args: {relations: before.relations}
    loses: &fields
      when: len(before.dropped ?? []) > 0
      because: >-
        the server dropped fields from its file that it cannot write;
        the call's intent in the journal has those lines, under "dropped"
    idempotent: true

  create_relations:
    timeout: 1m
    before:
      dropped: *dropped
    undo:
      when: len(result.data.relations) > 0
      call: delete_relations
      args: {relations: result.data.relations}
    loses: *fields
    idempotent: true

  add_observations:
    timeout: 1m
    before:
      dropped: *dropped
    undo:
      when: any(result.data.results, len(.addedObservations) > 0)
      call: delete_observations
      args:
        deletions: "map(result.data.results, ({entityName: .entityName, observations: .addedObservations}))"
    loses: *fields
    idempotent: true

  # A delete reports success when nothing matched, so the undo goes by what was there.
  delete_entities:
    timeout: 1m
    before:
      dropped: *dropped
      entities: &entities
        call: open_nodes
        args: {names: args.entityNames}
        keep: read.data.entities
      relations: &relations
        call: read_graph
        keep: filter(read.data.relations, .from in args.entityNames || .to in args.entityNames)
    after:
      entities: *entities
      relations: *relations
    undo:
      - when: len(before.relations) > 0
        call: create_relations
        args: {relations: before.relations}
      - when: len(before.entities) > 0
        call: create_entities
        args: {entities: before.entities}
    loses: *fields
    idempotent: true

  delete_observations:
    timeout: 1m
    before:
      dropped: *dropped
      observations: &observations
        call: open_nodes
        args: {names: "map(args.deletions, .entityName)"}
        # Of two entities with one name, the server changes the first.
        keep: >-
          map(args.deletions, .entityName) | uniq()
          | map(let name = #; find(read.data.entities, .name == name)) | filter(# != nil)
    after:
      observations: *observations
    # The server adds at the end, so all are taken out and put back in their order.
    undo:
      - when: &any len(before.observations) > 0
        call: delete_observations
        args:
          deletions: "map(before.observations, ({entityName: .name, observations: .observations}))"
      - when: *any
        call: add_observations
        args:
          observations: "map(before.observations, ({entityName: .name, contents: .observations}))"
    loses: *fields
    idempotent: true

  delete_relations:
    timeout: 1m
    before:
      dropped: *dropped
      relations:
        call: read_graph
        keep: >-
          filter(read.data.relations, let r = #;
            any(args.relations, .from == r.from && .to == r.to && .relationType == r.relationType))
    after:
      # A relation is not put back if one of its ends has gone since.
      entities:
        call: open_nodes
        args: {names: "concat(map(before.relations, .from), map(before.relations, .to))"}
        keep: map(read.data.entities, .name) | sort()
    undo:
      when: len(before.relations) > 0
      call: create_relations
      args: {relations: before.relations}
    loses: *fields
    idempotent: true
