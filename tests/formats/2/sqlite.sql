BEGIN TRANSACTION;
CREATE TABLE briefrun_checkpoint_fields (
	run VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (run, name)
);
CREATE TABLE briefrun_checkpoints (
	run VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	header TEXT NOT NULL, 
	PRIMARY KEY (run)
);
CREATE TABLE briefrun_event_takers (
	event BIGINT NOT NULL, 
	run VARCHAR NOT NULL, 
	step VARCHAR NOT NULL, 
	PRIMARY KEY (event, run)
);
CREATE TABLE briefrun_events (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR NOT NULL, 
	"key" VARCHAR, 
	id VARCHAR NOT NULL, 
	data TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	is_announced BOOLEAN NOT NULL, 
	CONSTRAINT one_event_per_id UNIQUE (name, id)
);
CREATE TABLE briefrun_identity (
	id VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_identity" VALUES('a992be937755599c7782e3b60206f9ea');
CREATE TABLE briefrun_modes (
	name VARCHAR NOT NULL, 
	options TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "briefrun_modes" VALUES('careful','{"mode": "plan", "require_approval": true, "max_steps": 20, "max_turns": 50, "system": "", "planning_prompt": "", "allow_tools": null, "block_tools": [], "no_tools": false, "progress": true}');
CREATE TABLE briefrun_notes (
	workflow VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	brief_digest VARCHAR NOT NULL, 
	notes TEXT NOT NULL, 
	written_at DATETIME NOT NULL, 
	PRIMARY KEY (workflow, version, brief_digest)
);
CREATE TABLE briefrun_notices (
	id VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	channel VARCHAR NOT NULL, 
	target TEXT NOT NULL, 
	body TEXT NOT NULL, 
	state VARCHAR NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at BIGINT, 
	error TEXT, 
	PRIMARY KEY (id)
);
CREATE TABLE briefrun_redis (
	id INTEGER NOT NULL, 
	counter BIGINT NOT NULL, 
	address VARCHAR, 
	worker_seen_at BIGINT NOT NULL, 
	pruned_before BIGINT NOT NULL, 
	restored_at BIGINT, 
	restored_runs INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_redis" VALUES(1,1000007,NULL,0,0,NULL,NULL);
CREATE TABLE briefrun_runs (
	id VARCHAR NOT NULL, 
	workflow VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	"key" VARCHAR, 
	status VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	finished_at DATETIME NOT NULL, 
	summary TEXT NOT NULL, 
	details TEXT NOT NULL, 
	journal TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_runs" VALUES('4c6aa53963ab1a5e9683','stored-brief',1,'archived','done',8,'2026-12-31 07:16:56.728000','2026-12-31 07:16:56.786000','{"run": "{\"active\":0,\"createdAt\":1798701416728,\"outcome\":\"done\",\"result\":\"$output\",\"size\":5,\"total\":4,\"phase\":\"ended\",\"done\":5,\"key\":\"archived\",\"workflow\":\"stored-brief\",\"plan\":\"4f6bd987b32b11ab46230d4ee6d235faf5714d3ce1d27a544a4c4408689a93c7\",\"id\":\"4c6aa53963ab1a5e9683\",\"finishedAt\":1798701416786,\"saved\":{\"entry\":1,\"revision\":1,\"isArchived\":false},\"revision\":8,\"checkpoint\":1000002,\"version\":1,\"isUnsaved\":true}", "input": "{\"word\":\"good\",\"times\":2}", "output:$output": "{\"joined\":[\"good\",\"mended\",null,2]}"}','{"todo:unmet": "{\"reason\":\"skipped\",\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798701416778,\"finishedAt\":1798701416780,\"token\":\"vm-873187b6:6\",\"outcome\":\"skipped\",\"harmless\":true,\"committed\":true,\"worker\":\"vm-873187b6\"}]}", "output:last": "[\"good\",\"mended\",null,2]", "todo:last": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":3,\"attempts\":[{\"startedAt\":1798701416780,\"finishedAt\":1798701416784,\"token\":\"vm-873187b6:7\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-873187b6\"}]}", "output:second": "\"mended\"", "todo:first": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798701416756,\"finishedAt\":1798701416772,\"token\":\"vm-873187b6:1\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-873187b6\"}]}", "output:first": "\"good\"", "todo:second": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798701416772,\"finishedAt\":1798701416778,\"token\":\"vm-873187b6:4\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-873187b6\"}]}", "todo:$output": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798701416784,\"finishedAt\":1798701416786,\"token\":\"vm-873187b6:8\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-873187b6\"}]}", "output:unmet": "null"}','["{\"at\":1798701416728,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798701416756,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-873187b6\",\"at\":1798701416756,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-873187b6\",\"at\":1798701416772,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-873187b6\",\"at\":1798701416772,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-873187b6\",\"at\":1798701416778,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":2}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"worker\":\"vm-873187b6\",\"at\":1798701416778,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":2}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"reason\":\"skipped\",\"at\":1798701416780,\"outcome\":\"skipped\",\"done\":3,\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"worker\":\"vm-873187b6\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-873187b6\",\"at\":1798701416780,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":3}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-873187b6\",\"at\":1798701416784,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":4}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-873187b6\",\"at\":1798701416784,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":4}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-873187b6\",\"at\":1798701416786,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"done\":5}", "{\"total\":4,\"done\":5,\"at\":1798701416786,\"createdAt\":1798701416728,\"kind\":\"done\"}"]');
INSERT INTO "briefrun_runs" VALUES('c52faf760a606d60857c','stored-brief',1,NULL,'failed',5,'2026-12-31 07:16:56.746000','2026-12-31 07:16:56.779000','{"run": "{\"active\":0,\"createdAt\":1798701416746,\"outcome\":\"failed\",\"result\":\"$output\",\"size\":5,\"revision\":5,\"failedStep\":\"second\",\"done\":1,\"total\":4,\"version\":1,\"plan\":\"4f6bd987b32b11ab46230d4ee6d235faf5714d3ce1d27a544a4c4408689a93c7\",\"workflow\":\"stored-brief\",\"finishedAt\":1798701416779,\"checkpoint\":1000003,\"id\":\"c52faf760a606d60857c\",\"phase\":\"ended\",\"error\":\"OSError: bad is not fixed\",\"isUnsaved\":true}", "input": "{\"word\":\"bad\",\"times\":2}"}','{"todo:last": "{\"status\":\"pending\",\"retries\":0,\"crashes\":0,\"met\":1}", "output:first": "\"bad\"", "todo:first": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798701416758,\"finishedAt\":1798701416771,\"token\":\"vm-873187b6:2\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-873187b6\"}]}", "report:second:1": "{\"error\":\"OSError: bad is not fixed\",\"traceback\":\"Traceback (most recent call last):\\n  File \\\"/jobs/tools.py\\\", line 65, in fails_until\\n    raise OSError(f\\\"{name} is not fixed\\\")\\nOSError: bad is not fixed\\n\",\"log\":[]}", "todo:second": "{\"reason\":\"retry_limit\",\"retries\":0,\"crashes\":0,\"status\":\"failed\",\"met\":1,\"error\":\"OSError: bad is not fixed\",\"attempts\":[{\"startedAt\":1798701416771,\"finishedAt\":1798701416774,\"token\":\"vm-873187b6:3\",\"outcome\":\"failed\",\"committed\":true,\"worker\":\"vm-873187b6\"}]}"}','["{\"at\":1798701416746,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798701416758,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-873187b6\",\"at\":1798701416758,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-873187b6\",\"at\":1798701416771,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-873187b6\",\"at\":1798701416771,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"reason\":\"retry_limit\",\"at\":1798701416774,\"done\":1,\"outcome\":\"failed\",\"worker\":\"vm-873187b6\",\"status\":\"failed\",\"kind\":\"todo\",\"error\":\"OSError: bad is not fixed\",\"tool\":\"fails_until\"}", "{\"total\":4,\"done\":1,\"step\":\"second\",\"at\":1798701416779,\"createdAt\":1798701416746,\"kind\":\"failed\",\"error\":\"OSError: bad is not fixed\"}"]');
INSERT INTO "briefrun_runs" VALUES('157f5dd0708a94ad38b8','stored-brief',1,'in Redis','done',8,'2026-12-31 07:16:56.824000','2026-12-31 07:16:56.846000','{"run": "{\"active\":0,\"createdAt\":1798701416824,\"outcome\":\"done\",\"result\":\"$output\",\"size\":5,\"total\":4,\"phase\":\"ended\",\"done\":5,\"key\":\"in Redis\",\"workflow\":\"stored-brief\",\"plan\":\"4f6bd987b32b11ab46230d4ee6d235faf5714d3ce1d27a544a4c4408689a93c7\",\"id\":\"157f5dd0708a94ad38b8\",\"finishedAt\":1798701416846,\"saved\":{\"entry\":1,\"revision\":1,\"isArchived\":false},\"revision\":8,\"checkpoint\":1000006,\"version\":1,\"isUnsaved\":true}", "input": "{\"word\":\"good\",\"times\":2}", "output:$output": "{\"joined\":[\"good\",\"mended\",null,2]}"}','{"todo:unmet": "{\"reason\":\"skipped\",\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798701416836,\"finishedAt\":1798701416838,\"token\":\"vm-873187b6:13\",\"outcome\":\"skipped\",\"harmless\":true,\"committed\":true,\"worker\":\"vm-873187b6\"}]}", "output:last": "[\"good\",\"mended\",null,2]", "todo:last": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":3,\"attempts\":[{\"startedAt\":1798701416838,\"finishedAt\":1798701416843,\"token\":\"vm-873187b6:15\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-873187b6\"}]}", "output:second": "\"mended\"", "todo:first": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798701416831,\"finishedAt\":1798701416834,\"token\":\"vm-873187b6:10\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-873187b6\"}]}", "output:first": "\"good\"", "todo:second": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798701416834,\"finishedAt\":1798701416836,\"token\":\"vm-873187b6:11\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-873187b6\"}]}", "todo:$output": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798701416843,\"finishedAt\":1798701416846,\"token\":\"vm-873187b6:17\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-873187b6\"}]}", "output:unmet": "null"}','["{\"at\":1798701416824,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798701416831,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-873187b6\",\"at\":1798701416831,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-873187b6\",\"at\":1798701416834,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-873187b6\",\"at\":1798701416834,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-873187b6\",\"at\":1798701416836,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":2}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"worker\":\"vm-873187b6\",\"at\":1798701416836,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":2}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"reason\":\"skipped\",\"at\":1798701416838,\"outcome\":\"skipped\",\"done\":3,\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"worker\":\"vm-873187b6\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-873187b6\",\"at\":1798701416838,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":3}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-873187b6\",\"at\":1798701416843,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":4}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-873187b6\",\"at\":1798701416843,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":4}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-873187b6\",\"at\":1798701416846,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"done\":5}", "{\"total\":4,\"done\":5,\"at\":1798701416846,\"createdAt\":1798701416824,\"kind\":\"done\"}"]');
INSERT INTO "briefrun_runs" VALUES('0d5aa98d07580f27a2fd','gated',1,NULL,'cancelled',5,'2026-12-31 07:16:56.895000','2026-12-31 07:16:56.926000','{"run": "{\"cancel\":{},\"active\":0,\"createdAt\":1798701416895,\"outcome\":\"cancelled\",\"result\":\"c\",\"size\":3,\"revision\":5,\"phase\":\"ended\",\"done\":1,\"plan\":\"13f99e0f23b8a322f11a9e27d2e303e087d2e16bcf56b008da561858ce0d5be5\",\"total\":3,\"finishedAt\":1798701416926,\"checkpoint\":1000007,\"id\":\"0d5aa98d07580f27a2fd\",\"version\":1,\"workflow\":\"gated\",\"isUnsaved\":true}", "input": "null"}','{"todo:c": "{\"crashes\":0,\"status\":\"cancelled\",\"met\":1,\"retries\":0,\"reason\":\"cancelled\"}", "output:a": "[1000000000000000000000000000000,{}]", "todo:a": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798701416897,\"finishedAt\":1798701416899,\"token\":\"vm-873187b6:21\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-873187b6\"}]}", "todo:b": "{\"crashes\":0,\"reason\":\"cancelled\",\"status\":\"cancelled\",\"met\":1,\"retries\":0,\"attempts\":[{\"token\":\"vm-873187b6:22\",\"outcome\":\"cancelled\",\"finishedAt\":1798701416926,\"startedAt\":1798701416899,\"worker\":\"vm-873187b6\"}]}"}','["{\"at\":1798701416895,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798701416897,\"kind\":\"started\"}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"a\",\"worker\":\"vm-873187b6\",\"at\":1798701416897,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"a\",\"worker\":\"vm-873187b6\",\"at\":1798701416899,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"b\",\"worker\":\"vm-873187b6\",\"at\":1798701416899,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"gate\",\"done\":1}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"b\",\"reason\":\"cancelled\",\"at\":1798701416926,\"outcome\":\"cancelled\",\"done\":1,\"status\":\"cancelled\",\"kind\":\"todo\",\"tool\":\"gate\",\"worker\":\"vm-873187b6\"}", "{\"total\":3,\"crashes\":0,\"retries\":0,\"step\":\"c\",\"reason\":\"cancelled\",\"at\":1798701416926,\"done\":1,\"status\":\"cancelled\",\"kind\":\"todo\"}", "{\"total\":3,\"done\":1,\"at\":1798701416926,\"createdAt\":1798701416895,\"kind\":\"cancelled\"}"]');
CREATE TABLE briefrun_schedules (
	name VARCHAR NOT NULL, 
	spec TEXT NOT NULL, 
	paused BOOLEAN NOT NULL, 
	applied BOOLEAN NOT NULL, 
	next_at BIGINT, 
	due_at BIGINT, 
	PRIMARY KEY (name)
);
CREATE TABLE briefrun_schema (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT briefrun_schema_pkc PRIMARY KEY (version_num)
);
INSERT INTO "briefrun_schema" VALUES('0007');
CREATE TABLE briefrun_session_fields (
	session VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (session, name)
);
INSERT INTO "briefrun_session_fields" VALUES('chat:talk','"said:chat"','"2"');
INSERT INTO "briefrun_session_fields" VALUES('chat:talk','"said:chat:0"','"{\"role\":\"user\",\"content\":\"Hi.\"}"');
INSERT INTO "briefrun_session_fields" VALUES('chat:talk','"said:chat:1"','"{\"role\":\"assistant\",\"content\":\"Hello.\"}"');
INSERT INTO "briefrun_session_fields" VALUES('chat:talk','"todos"','"[]"');
INSERT INTO "briefrun_session_fields" VALUES('chat:talk','"scratchpad"','"\"\""');
CREATE TABLE briefrun_standings (
	scope VARCHAR NOT NULL, 
	failing BOOLEAN NOT NULL, 
	at BIGINT NOT NULL, 
	PRIMARY KEY (scope)
);
CREATE TABLE briefrun_successes (
	scope VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (scope, at)
);
CREATE TABLE briefrun_ticks (
	schedule VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	kind VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	reason VARCHAR, 
	since BIGINT, 
	run VARCHAR, 
	concurrency INTEGER, 
	spec TEXT, 
	held_until BIGINT, 
	PRIMARY KEY (schedule, at)
);
CREATE TABLE briefrun_versions (
	workflow VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	digest VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	brief TEXT, 
	origin VARCHAR NOT NULL, 
	tools_fingerprint VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	promotion INTEGER, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (workflow, number), 
	CONSTRAINT one_version_per_content UNIQUE (workflow, digest), 
	CONSTRAINT one_version_per_promotion UNIQUE (workflow, promotion), 
	CONSTRAINT current_is_approved CHECK (promotion IS NULL OR status = 'approved')
);
INSERT INTO "briefrun_versions" VALUES('stored-brief',1,'ac0bec95a319cfa1fa9108e53cd36e7b387c88c5cfa255533d2c4ccdc4f45bc5','{"format": 1, "name": "stored-brief", "inputs": {"word": {"type": "string"}, "times": {"type": "integer", "default": 2}}, "steps": [{"id": "first", "content": "Begin.", "tool": "echo", "args": {"value": "{{ word }}"}}, {"id": "second", "content": "Wait for the disk.", "tool": "fails_until", "args": {"name": "{{ word }}"}, "retry": 0}, {"id": "unmet", "content": "Not today.", "tool": "echo", "when": "{{ times > 5 }}"}, {"id": "last", "content": "Join.", "tool": "echo", "args": {"value": ["{{ first }}", "{{ second }}", "{{ unmet }}", "{{ times }}"]}}], "output": {"joined": "{{ last }}"}}','# Stored brief

## Inputs
- word
- times (integer, default 2)

## Steps
1. Begin. `first = echo(value=word)`
2. Wait for the disk. `second = fails_until(name=word)`
   - retry: 0
3. Not today. `unmet = echo()`
   - when: `times > 5`
4. Join. `last = echo(value=[first, second, unmet, times])`

## Output
- joined: `last`
','brief','9a59ddc752a736cc9b4d4dc9be1c2ed0a26819cba40c3a045fb6d95cb0b13d38','approved',1,'2026-12-31 07:16:54.298344');
INSERT INTO "briefrun_versions" VALUES('gated',1,'bed3ef1e8c07c62407eb388fa2410b081c05c0f39d350eec1fed047a85bbee5c','{"format": 1, "name": "gated", "steps": [{"id": "a", "tool": "echo", "args": {"value": [1000000000000000000000000000000, {}]}}, {"id": "b", "tool": "gate", "args": {"name": "g"}}, {"id": "c", "tool": "echo", "args": {"value": "{{ [a, b] }}"}}]}',NULL,'file','5c46fc97885ac5fce3599d68e7d062534383e1496070495008838836a15feb15','approved',2,'2026-12-31 07:16:56.871908');
INSERT INTO "briefrun_versions" VALUES('job',1,'467745eed4b550868a2b32087397fcb3da388334fe76e5d074bca8820930bb11','{"format": 1, "name": "job", "steps": [{"id": "f", "tool": "flaky", "args": {"failures": 1}, "retry": {"delay": 30}}]}',NULL,'file','7d994e9b9d38562a2e562418b792f87f9abdd64fee3123cf37eabd39bdf963ec','approved',1,'2026-12-31 07:16:56.942125');
INSERT INTO "briefrun_versions" VALUES('briefrun.ask',1,'324792e605192384dbaa57aee9ff9d33dd4216f39bf1763cc6e29ae3a405fbab','{"format": 1, "name": "briefrun.ask", "toolNames": ["add_once", "add_one", "alone", "async_charge", "async_gate", "echo", "fails_for", "fails_once_until", "fails_until", "flaky", "fork", "gate", "gate_once", "isolated_charge", "isolated_flaky", "isolated_gate", "isolated_program", "isolated_secret", "kill_own_process", "note", "odd", "one_for_each", "paced", "paced_for_each", "program", "raises", "raises_once", "rotate_secret", "stuck_in_a_pool", "take_last", "tell_the_key", "three_at_a_time", "use_a_pool", "use_secret"], "inputs": {"task": {"type": "string", "pattern": "\\S"}, "values": {"type": "object", "default": null}, "history": {"type": "array", "default": []}, "plan": {"type": "array", "default": []}, "scratchpad": {"type": "string", "default": ""}}, "steps": [{"id": "answer", "content": "Do the task.", "maxTurns": 50, "planning": {"mode": "direct"}}]}',NULL,'file','ee5c0de64ba9a491e2c8b3bd2686fef4a44f440f588c85a43a5a0bfafccaa222','approved',NULL,'2026-12-31 07:16:57.084958');
INSERT INTO "briefrun_versions" VALUES('briefrun.ask',2,'e3d9bfa06ae4445d008d5c157c4a68b0dd6f8eded12fd43ad354a325463cf3ef','{"format": 1, "name": "briefrun.ask", "toolNames": ["add_once", "add_one", "alone", "async_charge", "async_gate", "echo", "fails_for", "fails_once_until", "fails_until", "flaky", "fork", "gate", "gate_once", "isolated_charge", "isolated_flaky", "isolated_gate", "isolated_program", "isolated_secret", "kill_own_process", "note", "odd", "one_for_each", "paced", "paced_for_each", "program", "raises", "raises_once", "rotate_secret", "stuck_in_a_pool", "take_last", "tell_the_key", "three_at_a_time", "use_a_pool", "use_secret"], "inputs": {"task": {"type": "string", "pattern": "\\S"}, "values": {"type": "object", "default": null}, "history": {"type": "array", "default": []}, "plan": {"type": "array", "default": []}, "scratchpad": {"type": "string", "default": ""}}, "steps": [{"id": "answer", "content": "Do the task.", "maxTurns": 50, "planning": {"requireApproval": true}}]}',NULL,'file','ee5c0de64ba9a491e2c8b3bd2686fef4a44f440f588c85a43a5a0bfafccaa222','approved',NULL,'2026-12-31 07:16:57.277978');
INSERT INTO "briefrun_versions" VALUES('agent',1,'710d5d05a018fde36864424dd0246c7050189e9720458c426258d1176f018051','{"format": 1, "name": "agent", "steps": [{"id": "think", "content": "Think.", "toolNames": ["echo", "gate"]}]}',NULL,'file','5c46fc97885ac5fce3599d68e7d062534383e1496070495008838836a15feb15','approved',1,'2026-12-31 07:16:57.404824');
INSERT INTO "briefrun_versions" VALUES('briefrun.ask',3,'e1283db345e836d1190942c355c5af2f22bc3d73037489757a2eb9ea7460e291','{"format": 1, "name": "briefrun.ask", "toolNames": ["add_once", "add_one", "alone", "async_charge", "async_gate", "echo", "fails_for", "fails_once_until", "fails_until", "flaky", "fork", "gate", "gate_once", "isolated_charge", "isolated_flaky", "isolated_gate", "isolated_program", "isolated_secret", "kill_own_process", "note", "odd", "one_for_each", "paced", "paced_for_each", "program", "raises", "raises_once", "rotate_secret", "stuck_in_a_pool", "take_last", "tell_the_key", "three_at_a_time", "use_a_pool", "use_secret"], "inputs": {"task": {"type": "string", "pattern": "\\S"}, "values": {"type": "object", "default": null}, "history": {"type": "array", "default": []}, "plan": {"type": "array", "default": []}, "scratchpad": {"type": "string", "default": ""}}, "steps": [{"id": "answer", "content": "Do the task.", "maxTurns": 50, "planning": {}}]}',NULL,'file','ee5c0de64ba9a491e2c8b3bd2686fef4a44f440f588c85a43a5a0bfafccaa222','approved',NULL,'2026-12-31 07:16:57.472024');
CREATE INDEX runs_by_end ON briefrun_runs (finished_at);
CREATE INDEX runs_by_age ON briefrun_runs (created_at, id);
CREATE INDEX runs_by_key ON briefrun_runs (workflow, "key");
CREATE INDEX schedules_by_due ON briefrun_schedules (due_at);
CREATE INDEX ticks_by_state ON briefrun_ticks (schedule, state, kind, at);
CREATE INDEX ticks_by_time ON briefrun_ticks (state, at);
CREATE INDEX notices_by_state ON briefrun_notices (state, at);
CREATE INDEX notices_by_due ON briefrun_notices (due_at);
CREATE INDEX runs_by_workflow ON briefrun_runs (workflow, created_at, id);
CREATE INDEX runs_by_status ON briefrun_runs (status, created_at, id);
CREATE INDEX runs_by_outcome ON briefrun_runs (workflow, status, created_at, id);
CREATE INDEX runs_by_version ON briefrun_runs (workflow, version, created_at, id);
CREATE INDEX events_by_topic ON briefrun_events (name, "key", number);
CREATE INDEX events_by_age ON briefrun_events (is_announced, at);
DELETE FROM "sqlite_sequence";
COMMIT;
