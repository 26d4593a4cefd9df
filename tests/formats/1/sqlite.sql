BEGIN TRANSACTION;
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
INSERT INTO "briefrun_runs" VALUES('1ba6edea31a4efa454bc','stored-brief',1,'archived','done',11,'2026-12-25 11:14:50.074000','2026-12-25 11:14:50.094000','{"run": "{\"total\":4,\"active\":0,\"id\":\"1ba6edea31a4efa454bc\",\"done\":5,\"finishedAt\":1798197290094,\"revision\":11,\"plan\":\"196323a277a30d8b85a7c3e0eba071e61e930c7f25c9eb6f70e6e800d0513b68\",\"createdAt\":1798197290074,\"workflow\":\"stored-brief\",\"key\":\"archived\",\"status\":\"done\",\"version\":1,\"result\":\"$output\",\"size\":5}", "input": "{\"word\":\"good\",\"times\":2}", "output:$output": "{\"joined\":[\"good\",\"mended\",null,2]}"}','{"output:second": "\"mended\"", "output:unmet": "null", "todo:unmet": "{\"reason\":\"skipped\",\"crashes\":0,\"retries\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"finishedAt\":1798197290089,\"token\":\"vm-d147dfe0:5\",\"outcome\":\"skipped\",\"harmless\":true,\"committed\":true,\"startedAt\":1798197290086,\"worker\":\"vm-d147dfe0\"}]}", "todo:$output": "{\"crashes\":0,\"retries\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"finishedAt\":1798197290094,\"token\":\"vm-d147dfe0:8\",\"outcome\":\"done\",\"committed\":true,\"startedAt\":1798197290092,\"worker\":\"vm-d147dfe0\"}]}", "output:first": "\"good\"", "todo:second": "{\"crashes\":0,\"retries\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"finishedAt\":1798197290086,\"token\":\"vm-d147dfe0:3\",\"outcome\":\"done\",\"committed\":true,\"startedAt\":1798197290084,\"worker\":\"vm-d147dfe0\"}]}", "output:last": "[\"good\",\"mended\",null,2]", "todo:first": "{\"crashes\":0,\"retries\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"finishedAt\":1798197290083,\"token\":\"vm-d147dfe0:1\",\"outcome\":\"done\",\"committed\":true,\"startedAt\":1798197290077,\"worker\":\"vm-d147dfe0\"}]}", "todo:last": "{\"crashes\":0,\"retries\":0,\"status\":\"done\",\"met\":3,\"attempts\":[{\"finishedAt\":1798197290092,\"token\":\"vm-d147dfe0:7\",\"outcome\":\"done\",\"committed\":true,\"startedAt\":1798197290089,\"worker\":\"vm-d147dfe0\"}]}"}','["{\"at\":1798197290074,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798197290077,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-d147dfe0\",\"at\":1798197290077,\"done\":0,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-d147dfe0\",\"at\":1798197290083,\"outcome\":\"done\",\"done\":1,\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-d147dfe0\",\"at\":1798197290084,\"done\":1,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-d147dfe0\",\"at\":1798197290086,\"outcome\":\"done\",\"done\":2,\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"fails_until\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"worker\":\"vm-d147dfe0\",\"at\":1798197290086,\"done\":2,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"reason\":\"skipped\",\"at\":1798197290089,\"done\":3,\"outcome\":\"skipped\",\"worker\":\"vm-d147dfe0\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-d147dfe0\",\"at\":1798197290089,\"done\":3,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-d147dfe0\",\"at\":1798197290092,\"outcome\":\"done\",\"done\":4,\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-d147dfe0\",\"at\":1798197290092,\"done\":4,\"status\":\"in_progress\",\"kind\":\"todo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-d147dfe0\",\"at\":1798197290094,\"outcome\":\"done\",\"done\":5,\"status\":\"done\",\"kind\":\"todo\"}", "{\"at\":1798197290094,\"createdAt\":1798197290074,\"total\":4,\"kind\":\"done\",\"done\":5}"]');
INSERT INTO "briefrun_runs" VALUES('8c35129b77fdd88bc969','stored-brief',1,NULL,'failed',5,'2026-12-25 11:14:50.079000','2026-12-25 11:14:50.087000','{"run": "{\"total\":4,\"finishedAt\":1798197290087,\"active\":0,\"id\":\"8c35129b77fdd88bc969\",\"done\":1,\"failedStep\":\"second\",\"error\":\"OSError: bad is not mended\",\"plan\":\"196323a277a30d8b85a7c3e0eba071e61e930c7f25c9eb6f70e6e800d0513b68\",\"createdAt\":1798197290079,\"workflow\":\"stored-brief\",\"revision\":5,\"status\":\"failed\",\"version\":1,\"result\":\"$output\",\"size\":5}", "input": "{\"word\":\"bad\",\"times\":2}"}','{"todo:second": "{\"reason\":\"retry_limit\",\"crashes\":0,\"retries\":0,\"status\":\"failed\",\"met\":1,\"error\":\"OSError: bad is not mended\",\"attempts\":[{\"finishedAt\":1798197290087,\"token\":\"vm-d147dfe0:4\",\"outcome\":\"failed\",\"committed\":true,\"startedAt\":1798197290085,\"worker\":\"vm-d147dfe0\"}]}", "report:second:1": "{\"error\":\"OSError: bad is not mended\",\"traceback\":\"Traceback (most recent call last):\\n  File \\\"/jobs/tools.py\\\", line 61, in fails_until\\n    raise OSError(f\\\"{name} is not mended\\\")\\nOSError: bad is not mended\\n\",\"log\":[]}", "todo:first": "{\"crashes\":0,\"retries\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"finishedAt\":1798197290085,\"token\":\"vm-d147dfe0:2\",\"outcome\":\"done\",\"committed\":true,\"startedAt\":1798197290083,\"worker\":\"vm-d147dfe0\"}]}", "todo:last": "{\"status\":\"pending\",\"retries\":0,\"crashes\":0,\"met\":1}", "output:first": "\"bad\""}','["{\"at\":1798197290079,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798197290083,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-d147dfe0\",\"at\":1798197290083,\"done\":0,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-d147dfe0\",\"at\":1798197290085,\"outcome\":\"done\",\"done\":1,\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-d147dfe0\",\"at\":1798197290085,\"done\":1,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\"}", "{\"total\":4,\"crashes\":0,\"done\":1,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"reason\":\"retry_limit\",\"at\":1798197290087,\"worker\":\"vm-d147dfe0\",\"outcome\":\"failed\",\"tool\":\"fails_until\",\"status\":\"failed\",\"kind\":\"todo\",\"error\":\"OSError: bad is not mended\"}", "{\"at\":1798197290087,\"createdAt\":1798197290079,\"total\":4,\"done\":1,\"kind\":\"failed\",\"step\":\"second\",\"error\":\"OSError: bad is not mended\"}"]');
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
','brief','cd481161b50230a16c3d5510370cb52ad05ea124f5ad4c4808edea435300b44c','approved',1,'2026-12-25 11:14:48.261984');
INSERT INTO "briefrun_versions" VALUES('gated',1,'f135706808ff11d0145e5a8097e4e0290a424d14b141346f2ce809a8eebd9acf','{"format": 1, "name": "gated", "steps": [{"id": "a", "tool": "echo", "args": {"value": [1000000000000000000000000000000, {}]}}, {"id": "b", "tool": "gate", "args": {"name": "g"}}, {"id": "c", "tool": "echo", "args": {"value": "{{ [a, b] }}"}}]}',NULL,'file','c8f89af7d90e44b88268c79ad949b864e4bbe6cb02e0ebbff65f1b8cb944ebd5','approved',2,'2026-12-25 11:14:50.132014');
INSERT INTO "briefrun_versions" VALUES('job',1,'ca8904bff1cb16aea9f95bc1da29c1f1e2c4e74dda8733a02583cd536c8fb8cd','{"format": 1, "name": "job", "steps": [{"id": "f", "tool": "flaky", "args": {"failures": 1}, "retry": {"delay": 30}}]}',NULL,'file','c4f6f4680605757b2deb143b90aa4cb6bbf439eda444c07e3be56710998b2a0c','approved',1,'2026-12-25 11:14:50.176495');
CREATE INDEX runs_by_end ON briefrun_runs (finished_at);
CREATE INDEX runs_by_age ON briefrun_runs (created_at, id);
CREATE INDEX runs_by_workflow ON briefrun_runs (workflow, created_at);
CREATE INDEX runs_by_status ON briefrun_runs (status, created_at);
CREATE INDEX runs_by_key ON briefrun_runs (workflow, "key");
COMMIT;
