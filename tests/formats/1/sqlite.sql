BEGIN TRANSACTION;
CREATE TABLE briefrun_identity (
	id VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_identity" VALUES('7848a46c24d7561a8d578ddde38c5899');
CREATE TABLE briefrun_modes (
	name VARCHAR NOT NULL, 
	options TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "briefrun_modes" VALUES('careful','{"mode": "plan", "require_approval": true, "max_steps": 20, "max_turns": 50, "system": "", "planning_prompt": "", "allow_tools": null, "block_tools": [], "no_tools": false, "progress": true}');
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
INSERT INTO "briefrun_runs" VALUES('4fd0668e2a1d714691f3','stored-brief',1,'archived','done',11,'2026-12-25 12:00:00.963000','2026-12-25 12:00:00.986000','{"run": "{\"total\":4,\"active\":0,\"id\":\"4fd0668e2a1d714691f3\",\"done\":5,\"finishedAt\":1798200000986,\"workflow\":\"stored-brief\",\"plan\":\"196323a277a30d8b85a7c3e0eba071e61e930c7f25c9eb6f70e6e800d0513b68\",\"createdAt\":1798200000963,\"key\":\"archived\",\"revision\":11,\"status\":\"done\",\"version\":1,\"result\":\"$output\",\"size\":5}", "input": "{\"word\":\"good\",\"times\":2}", "output:$output": "{\"joined\":[\"good\",\"mended\",null,2]}"}','{"output:second": "\"mended\"", "todo:$output": "{\"crashes\":0,\"retries\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"finishedAt\":1798200000986,\"token\":\"vm-1221d5be:8\",\"outcome\":\"done\",\"committed\":true,\"startedAt\":1798200000985,\"worker\":\"vm-1221d5be\"}]}", "todo:second": "{\"crashes\":0,\"retries\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"finishedAt\":1798200000980,\"token\":\"vm-1221d5be:3\",\"outcome\":\"done\",\"committed\":true,\"startedAt\":1798200000978,\"worker\":\"vm-1221d5be\"}]}", "todo:first": "{\"crashes\":0,\"retries\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"finishedAt\":1798200000978,\"token\":\"vm-1221d5be:1\",\"outcome\":\"done\",\"committed\":true,\"startedAt\":1798200000968,\"worker\":\"vm-1221d5be\"}]}", "output:unmet": "null", "todo:unmet": "{\"reason\":\"skipped\",\"crashes\":0,\"retries\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"finishedAt\":1798200000982,\"token\":\"vm-1221d5be:5\",\"outcome\":\"skipped\",\"harmless\":true,\"committed\":true,\"startedAt\":1798200000980,\"worker\":\"vm-1221d5be\"}]}", "output:last": "[\"good\",\"mended\",null,2]", "output:first": "\"good\"", "todo:last": "{\"crashes\":0,\"retries\":0,\"status\":\"done\",\"met\":3,\"attempts\":[{\"finishedAt\":1798200000985,\"token\":\"vm-1221d5be:6\",\"outcome\":\"done\",\"committed\":true,\"startedAt\":1798200000982,\"worker\":\"vm-1221d5be\"}]}"}','["{\"at\":1798200000963,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798200000968,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-1221d5be\",\"at\":1798200000968,\"done\":0,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-1221d5be\",\"at\":1798200000978,\"done\":1,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-1221d5be\",\"at\":1798200000978,\"done\":1,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-1221d5be\",\"at\":1798200000980,\"done\":2,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"fails_until\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"worker\":\"vm-1221d5be\",\"at\":1798200000980,\"done\":2,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"done\":3,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"reason\":\"skipped\",\"at\":1798200000982,\"worker\":\"vm-1221d5be\",\"outcome\":\"skipped\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-1221d5be\",\"at\":1798200000982,\"done\":3,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-1221d5be\",\"at\":1798200000985,\"done\":4,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-1221d5be\",\"at\":1798200000985,\"done\":4,\"status\":\"in_progress\",\"kind\":\"todo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-1221d5be\",\"at\":1798200000986,\"done\":5,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\"}", "{\"total\":4,\"done\":5,\"at\":1798200000986,\"createdAt\":1798200000963,\"kind\":\"done\"}"]');
INSERT INTO "briefrun_runs" VALUES('81c01bfa008ed4fe46b7','stored-brief',1,NULL,'failed',5,'2026-12-25 12:00:00.967000','2026-12-25 12:00:00.984000','{"run": "{\"total\":4,\"finishedAt\":1798200000984,\"active\":0,\"id\":\"81c01bfa008ed4fe46b7\",\"done\":1,\"failedStep\":\"second\",\"error\":\"OSError: bad is not mended\",\"plan\":\"196323a277a30d8b85a7c3e0eba071e61e930c7f25c9eb6f70e6e800d0513b68\",\"createdAt\":1798200000967,\"version\":1,\"revision\":5,\"status\":\"failed\",\"workflow\":\"stored-brief\",\"result\":\"$output\",\"size\":5}", "input": "{\"word\":\"bad\",\"times\":2}"}','{"output:first": "\"bad\"", "report:second:1": "{\"error\":\"OSError: bad is not mended\",\"traceback\":\"Traceback (most recent call last):\\n  File \\\"/jobs/tools.py\\\", line 64, in fails_until\\n    raise OSError(f\\\"{name} is not mended\\\")\\nOSError: bad is not mended\\n\",\"log\":[]}", "todo:second": "{\"reason\":\"retry_limit\",\"crashes\":0,\"retries\":0,\"status\":\"failed\",\"met\":1,\"error\":\"OSError: bad is not mended\",\"attempts\":[{\"finishedAt\":1798200000984,\"token\":\"vm-1221d5be:4\",\"outcome\":\"failed\",\"committed\":true,\"startedAt\":1798200000978,\"worker\":\"vm-1221d5be\"}]}", "todo:first": "{\"crashes\":0,\"retries\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"finishedAt\":1798200000978,\"token\":\"vm-1221d5be:2\",\"outcome\":\"done\",\"committed\":true,\"startedAt\":1798200000974,\"worker\":\"vm-1221d5be\"}]}", "todo:last": "{\"status\":\"pending\",\"retries\":0,\"crashes\":0,\"met\":1}"}','["{\"at\":1798200000967,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798200000974,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-1221d5be\",\"at\":1798200000974,\"done\":0,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-1221d5be\",\"at\":1798200000978,\"done\":1,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-1221d5be\",\"at\":1798200000978,\"done\":1,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\"}", "{\"tool\":\"fails_until\",\"total\":4,\"crashes\":0,\"done\":1,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"reason\":\"retry_limit\",\"at\":1798200000984,\"worker\":\"vm-1221d5be\",\"outcome\":\"failed\",\"status\":\"failed\",\"kind\":\"todo\",\"error\":\"OSError: bad is not mended\"}", "{\"total\":4,\"done\":1,\"step\":\"second\",\"at\":1798200000984,\"createdAt\":1798200000967,\"kind\":\"failed\",\"error\":\"OSError: bad is not mended\"}"]');
CREATE TABLE briefrun_schema (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT briefrun_schema_pkc PRIMARY KEY (version_num)
);
INSERT INTO "briefrun_schema" VALUES('0001');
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
INSERT INTO "briefrun_versions" VALUES('stored-brief',1,'196323a277a30d8b85a7c3e0eba071e61e930c7f25c9eb6f70e6e800d0513b68','{"format": 1, "name": "stored-brief", "inputs": {"word": {"type": "string"}, "times": {"type": "integer", "default": 2}}, "steps": [{"id": "first", "content": "Begin.", "tool": "echo", "args": {"value": "{{ word }}"}}, {"id": "second", "content": "Wait for the disk.", "tool": "fails_until", "args": {"name": "{{ word }}"}, "retry": 0}, {"id": "unmet", "content": "Not today.", "tool": "echo", "when": "{{ times > 5 }}"}, {"id": "last", "content": "Join.", "tool": "echo", "args": {"value": ["{{ first }}", "{{ second }}", "{{ unmet }}", "{{ times }}"]}}], "output": {"joined": "{{ last }}"}}','# Stored brief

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
','brief','cd481161b50230a16c3d5510370cb52ad05ea124f5ad4c4808edea435300b44c','approved',1,'2026-12-25 11:59:58.604277');
INSERT INTO "briefrun_versions" VALUES('gated',1,'f135706808ff11d0145e5a8097e4e0290a424d14b141346f2ce809a8eebd9acf','{"format": 1, "name": "gated", "steps": [{"id": "a", "tool": "echo", "args": {"value": [1000000000000000000000000000000, {}]}}, {"id": "b", "tool": "gate", "args": {"name": "g"}}, {"id": "c", "tool": "echo", "args": {"value": "{{ [a, b] }}"}}]}',NULL,'file','c8f89af7d90e44b88268c79ad949b864e4bbe6cb02e0ebbff65f1b8cb944ebd5','approved',2,'2026-12-25 12:00:01.032772');
INSERT INTO "briefrun_versions" VALUES('job',1,'ca8904bff1cb16aea9f95bc1da29c1f1e2c4e74dda8733a02583cd536c8fb8cd','{"format": 1, "name": "job", "steps": [{"id": "f", "tool": "flaky", "args": {"failures": 1}, "retry": {"delay": 30}}]}',NULL,'file','c4f6f4680605757b2deb143b90aa4cb6bbf439eda444c07e3be56710998b2a0c','approved',1,'2026-12-25 12:00:01.077037');
INSERT INTO "briefrun_versions" VALUES('briefrun.ask',1,'cc75d517bf25cf307a8db47e7e1d1d788568cc92290ea246d8600925393cd203','{"format": 1, "name": "briefrun.ask", "toolNames": ["add_once", "add_one", "async_gate", "echo", "fails_once_until", "fails_until", "flaky", "gate", "gate_once", "isolated_flaky", "isolated_gate", "isolated_program", "kill_own_process", "odd", "program", "raises", "raises_once", "stuck_in_a_pool", "tell_the_key", "use_a_pool"], "inputs": {"task": {"type": "string", "pattern": "\\S"}, "history": {"type": "array", "default": []}, "plan": {"type": "array", "default": []}, "scratchpad": {"type": "string", "default": ""}}, "steps": [{"id": "answer", "content": "Do the task.", "maxTurns": 50, "planning": {"mode": "direct"}}]}',NULL,'file','7c7e6254cf9e6d7723d748e21b417a10caa76d3fa7e612f79a6b50678feeeb8f','approved',NULL,'2026-12-25 12:00:01.139199');
INSERT INTO "briefrun_versions" VALUES('briefrun.ask',2,'7db44b3bf8fe393ad11a37638a6f386cd16ad82aaa297afd888f26e95cd0210a','{"format": 1, "name": "briefrun.ask", "toolNames": ["add_once", "add_one", "async_gate", "echo", "fails_once_until", "fails_until", "flaky", "gate", "gate_once", "isolated_flaky", "isolated_gate", "isolated_program", "kill_own_process", "odd", "program", "raises", "raises_once", "stuck_in_a_pool", "tell_the_key", "use_a_pool"], "inputs": {"task": {"type": "string", "pattern": "\\S"}, "history": {"type": "array", "default": []}, "plan": {"type": "array", "default": []}, "scratchpad": {"type": "string", "default": ""}}, "steps": [{"id": "answer", "content": "Do the task.", "maxTurns": 50, "planning": {"requireApproval": true}}]}',NULL,'file','7c7e6254cf9e6d7723d748e21b417a10caa76d3fa7e612f79a6b50678feeeb8f','approved',NULL,'2026-12-25 12:00:01.387716');
INSERT INTO "briefrun_versions" VALUES('agent',1,'710d5d05a018fde36864424dd0246c7050189e9720458c426258d1176f018051','{"format": 1, "name": "agent", "steps": [{"id": "think", "content": "Think.", "toolNames": ["echo", "gate"]}]}',NULL,'file','c8f89af7d90e44b88268c79ad949b864e4bbe6cb02e0ebbff65f1b8cb944ebd5','approved',1,'2026-12-25 12:00:01.507838');
INSERT INTO "briefrun_versions" VALUES('briefrun.ask',3,'63b984517ceb67d8cdff0f3a8e0648a4fd8f460e1ae79a248c24edf2cb4fbefd','{"format": 1, "name": "briefrun.ask", "toolNames": ["add_once", "add_one", "async_gate", "echo", "fails_once_until", "fails_until", "flaky", "gate", "gate_once", "isolated_flaky", "isolated_gate", "isolated_program", "kill_own_process", "odd", "program", "raises", "raises_once", "stuck_in_a_pool", "tell_the_key", "use_a_pool"], "inputs": {"task": {"type": "string", "pattern": "\\S"}, "history": {"type": "array", "default": []}, "plan": {"type": "array", "default": []}, "scratchpad": {"type": "string", "default": ""}}, "steps": [{"id": "answer", "content": "Do the task.", "maxTurns": 50, "planning": {}}]}',NULL,'file','7c7e6254cf9e6d7723d748e21b417a10caa76d3fa7e612f79a6b50678feeeb8f','approved',NULL,'2026-12-25 12:00:01.576870');
CREATE INDEX runs_by_workflow ON briefrun_runs (workflow, created_at);
CREATE INDEX runs_by_status ON briefrun_runs (status, created_at);
CREATE INDEX runs_by_key ON briefrun_runs (workflow, "key");
CREATE INDEX runs_by_age ON briefrun_runs (created_at, id);
CREATE INDEX runs_by_end ON briefrun_runs (finished_at);
COMMIT;
