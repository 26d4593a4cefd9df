BEGIN TRANSACTION;
CREATE TABLE briefrun_audit (
	id VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	who VARCHAR NOT NULL, 
	via VARCHAR, 
	face VARCHAR NOT NULL, 
	action VARCHAR NOT NULL, 
	subject VARCHAR, 
	details TEXT NOT NULL, 
	note TEXT, 
	confirmed BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "briefrun_audit" VALUES('00663f4d8b680c327373697',1798753119273,'root',NULL,'python','token.add','token:ana','{"role": "approver"}',NULL,1);
INSERT INTO "briefrun_audit" VALUES('00663f4d8b69472f836576c',1798753119278,'root',NULL,'python','token.add','token:gone','{"role": "approver"}',NULL,1);
INSERT INTO "briefrun_audit" VALUES('00663f4d8b6a1f37ad5b6a0',1798753119281,'root',NULL,'python','token.revoke','token:gone','{}',NULL,1);
INSERT INTO "briefrun_audit" VALUES('00663f4d8b9476693f05be8',1798753119455,'root',NULL,'python','workflow.add','workflow:files','{"version": 1}',NULL,1);
INSERT INTO "briefrun_audit" VALUES('00663f4d8c6987178b7e924',1798753120327,'root',NULL,'python','run.start','run:77cfb6531ab5f066759a','{"workflow": "files", "version": 1}',NULL,1);
INSERT INTO "briefrun_audit" VALUES('00663f4d8c76e913cd26ad7',1798753120382,'ana','root','python','run.decide','run:77cfb6531ab5f066759a','{"workflow": "files", "step": "ok", "approve": true, "question": "Go on?"}','Looks right.',1);
INSERT INTO "briefrun_audit" VALUES('00663f4d8c801c0d1584b96',1798753120420,'root',NULL,'python','run.start','run:e9b39dc964ca26e1bdef','{"workflow": "files", "version": 1}',NULL,1);
CREATE TABLE briefrun_audit_subjects (
	subject VARCHAR NOT NULL, 
	entry VARCHAR NOT NULL, 
	PRIMARY KEY (subject, entry)
)
 WITHOUT ROWID

;
INSERT INTO "briefrun_audit_subjects" VALUES('run:77cfb6531ab5f066759a','00663f4d8c6987178b7e924');
INSERT INTO "briefrun_audit_subjects" VALUES('run:77cfb6531ab5f066759a','00663f4d8c76e913cd26ad7');
INSERT INTO "briefrun_audit_subjects" VALUES('run:e9b39dc964ca26e1bdef','00663f4d8c801c0d1584b96');
INSERT INTO "briefrun_audit_subjects" VALUES('runs:files','00663f4d8c6987178b7e924');
INSERT INTO "briefrun_audit_subjects" VALUES('runs:files','00663f4d8c76e913cd26ad7');
INSERT INTO "briefrun_audit_subjects" VALUES('runs:files','00663f4d8c801c0d1584b96');
INSERT INTO "briefrun_audit_subjects" VALUES('token:ana','00663f4d8b680c327373697');
INSERT INTO "briefrun_audit_subjects" VALUES('token:gone','00663f4d8b69472f836576c');
INSERT INTO "briefrun_audit_subjects" VALUES('token:gone','00663f4d8b6a1f37ad5b6a0');
INSERT INTO "briefrun_audit_subjects" VALUES('workflow:files','00663f4d8b9476693f05be8');
CREATE TABLE briefrun_checkpoint_fields (
	run VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (run, name)
);
INSERT INTO "briefrun_checkpoint_fields" VALUES('e9b39dc964ca26e1bdef','*','{"output:made": "{\t\"blob\":[\"5e766d80d88f526161555b62a6293e59/e9b39dc964ca26e1bdef/1eb7c54d52831bbfe8942af0b1c56b7409523a59ed6ca99c1174fef7eb32c1b5\",3,\"file\",\"/jobs/.briefrun/blobs on the machine vm\",false,null],\"label\":\t\"table.csv\"}", "todo:made": "{\"status\":\"done\",\"met\":0,\"attempts\":[{\"log\":{\"lines\":1},\"outcome\":\"done\",\"token\":\"vm-91dd8799:205\",\"finishedAt\":1798753120424,\"committed\":true,\"startedAt\":1798753120421,\"worker\":\"vm-91dd8799\"}]}", "report:made:1": "{\"log\":[\"making\"]}", "todo:read": "{\"status\":\"pending\",\"met\":2}", "log": "{\"bytes\":100,\"lines\":1,\"next\":1,\"first\":0,\"reported\":18}", "input": "null", "todo:text": "{\"status\":\"done\",\"met\":1,\"attempts\":[{\"token\":\"vm-91dd8799:305\",\"finishedAt\":1798753120427,\"startedAt\":1798753120424,\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-91dd8799\"}]}", "output:text": "{\t\"blob\":[\"5e766d80d88f526161555b62a6293e59/e9b39dc964ca26e1bdef/6a169ac38f9abeb2493c2a5d73a5d996a815be605764d207e944a9e81b3db001\",18002,\"value\",\"/jobs/.briefrun/blobs on the machine vm\",false,null],\"label\":\t\"\\\"\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\"}", "log:0": "1 1798753120424 {\"step\":\"made\",\"attempt\":1,\"token\":\"vm-91dd8799:205\",\"lines\":[[1,\"info\",\"making\"]]}\n", "todo:ok": "{\"reason\":\"waiting\",\"unanswered\":\"6d979c8d9ab711c346b9264209da9bce01cd3609\",\"status\":\"in_progress\",\"met\":1,\"wait\":{\"kind\":\"approval\",\"key\":\"Go on?\"},\"attempts\":[{\"token\":\"vm-91dd8799:306\",\"finishedAt\":1798753120427,\"startedAt\":1798753120427,\"outcome\":\"waiting\",\"committed\":true,\"worker\":\"vm-91dd8799\"}]}", "journal:0": ["{\"at\":1798753120420,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798753120421,\"kind\":\"started\"}", "{\"attempt\":1,\"step\":\"made\",\"worker\":\"vm-91dd8799\",\"at\":1798753120421,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"make\"}", "{\"total\":4,\"attempt\":1,\"done\":1,\"step\":\"made\",\"worker\":\"vm-91dd8799\",\"at\":1798753120424,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"make\"}", "{\"attempt\":1,\"step\":\"text\",\"worker\":\"vm-91dd8799\",\"at\":1798753120424,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"write\"}", "{\"total\":4,\"attempt\":1,\"done\":2,\"step\":\"text\",\"worker\":\"vm-91dd8799\",\"at\":1798753120427,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"write\"}", "{\"attempt\":1,\"step\":\"ok\",\"worker\":\"vm-91dd8799\",\"at\":1798753120427,\"status\":\"in_progress\",\"kind\":\"todo\"}", "{\"worker\":\"vm-91dd8799\",\"attempt\":1,\"step\":\"ok\",\"reason\":\"waiting\",\"at\":1798753120427,\"outcome\":\"waiting\",\"question\":\"Go on?\",\"status\":\"in_progress\",\"kind\":\"todo\"}"]}');
CREATE TABLE briefrun_checkpoints (
	run VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	header TEXT NOT NULL, 
	PRIMARY KEY (run)
);
INSERT INTO "briefrun_checkpoints" VALUES('e9b39dc964ca26e1bdef',5,'"{\"active\":1,\"createdAt\":1798753120420,\"workflow\":\"files\",\"result\":\"read\",\"size\":4,\"total\":4,\"phase\":\"active\",\"done\":2,\"plan\":\"1d53755cfaf387c441239ccb51a8c8de4aad6701298d29f3c898020af7b5ddac\",\"waits\":{\"approval\":1},\"version\":1,\"checkpoint\":1000003,\"labels\":{\"place\":\"asking\"},\"revision\":5,\"id\":\"e9b39dc964ca26e1bdef\",\"isUnsaved\":true}"');
CREATE TABLE briefrun_compilations (
	id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	request TEXT NOT NULL, 
	progress TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	seen_at DOUBLE NOT NULL, 
	is_closed BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE briefrun_deliveries (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	"trigger" VARCHAR NOT NULL, 
	cause VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	hops INTEGER NOT NULL, 
	state VARCHAR NOT NULL, 
	reason VARCHAR, 
	detail TEXT, 
	repeats INTEGER NOT NULL, 
	due_at BIGINT, 
	held_until BIGINT, 
	debounce_key VARCHAR, 
	debounced_since BIGINT, 
	run VARCHAR, 
	spec TEXT NOT NULL, 
	scope TEXT NOT NULL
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
	is_announced BOOLEAN NOT NULL, hops INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT one_event_per_id UNIQUE (name, id)
);
CREATE TABLE briefrun_former_addresses (
	digest VARCHAR NOT NULL, 
	address TEXT NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE briefrun_identity (
	id VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_identity" VALUES('5e766d80d88f526161555b62a6293e59');
CREATE TABLE briefrun_modes (
	name VARCHAR NOT NULL, 
	options TEXT NOT NULL, 
	PRIMARY KEY (name)
);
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
INSERT INTO "briefrun_redis" VALUES(1,1000003,NULL,0,0,NULL,NULL);
CREATE TABLE briefrun_run_terms (
	term BIGINT NOT NULL, 
	created_at DATETIME NOT NULL, 
	run VARCHAR NOT NULL, 
	PRIMARY KEY (term, created_at, run)
)
 WITHOUT ROWID

;
INSERT INTO "briefrun_run_terms" VALUES(-5003237831462230375,'2026-12-31 21:38:40.332000','77cfb6531ab5f066759a');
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
	journal TEXT NOT NULL, error TEXT, cause VARCHAR, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_runs" VALUES('77cfb6531ab5f066759a','files',1,NULL,'done',8,'2026-12-31 21:38:40.332000','2026-12-31 21:38:40.396000','{"run": "{\"active\":0,\"createdAt\":1798753120332,\"workflow\":\"files\",\"result\":\"read\",\"size\":4,\"total\":4,\"phase\":\"ended\",\"done\":4,\"isUnsaved\":true,\"version\":1,\"plan\":\"1d53755cfaf387c441239ccb51a8c8de4aad6701298d29f3c898020af7b5ddac\",\"id\":\"77cfb6531ab5f066759a\",\"finishedAt\":1798753120396,\"saved\":{\"entry\":11,\"revision\":7,\"isArchived\":false},\"revision\":8,\"checkpoint\":1000002,\"outcome\":\"done\",\"labels\":{\"place\":\"archived\"}}", "input": "null", "output:read": "[\"a,b\",3000]"}','{"output:made": "{\t\"blob\":[\"5e766d80d88f526161555b62a6293e59/77cfb6531ab5f066759a/1eb7c54d52831bbfe8942af0b1c56b7409523a59ed6ca99c1174fef7eb32c1b5\",3,\"file\",\"/jobs/.briefrun/blobs on the machine vm\",false,null],\"label\":\t\"table.csv\"}", "todo:made": "{\"status\":\"done\",\"met\":0,\"attempts\":[{\"log\":{\"lines\":1},\"outcome\":\"done\",\"token\":\"vm-91dd8799:1\",\"finishedAt\":1798753120365,\"committed\":true,\"startedAt\":1798753120341,\"worker\":\"vm-91dd8799\"}]}", "report:made:1": "{\"log\":[\"making\"]}", "todo:read": "{\"status\":\"done\",\"met\":3,\"attempts\":[{\"token\":\"vm-91dd8799:104\",\"finishedAt\":1798753120396,\"startedAt\":1798753120393,\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-91dd8799\"}]}", "log": "{\"bytes\":98,\"lines\":1,\"next\":1,\"first\":0,\"reported\":18}", "output:ok": "{\"approved\":true,\"note\":\"Looks right.\"}", "todo:text": "{\"status\":\"done\",\"met\":1,\"attempts\":[{\"token\":\"vm-91dd8799:101\",\"finishedAt\":1798753120367,\"startedAt\":1798753120365,\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-91dd8799\"}]}", "output:text": "{\t\"blob\":[\"5e766d80d88f526161555b62a6293e59/77cfb6531ab5f066759a/6a169ac38f9abeb2493c2a5d73a5d996a815be605764d207e944a9e81b3db001\",18002,\"value\",\"/jobs/.briefrun/blobs on the machine vm\",false,null],\"label\":\t\"\\\"\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\\u00e9\"}", "log:0": "1 1798753120365 {\"step\":\"made\",\"attempt\":1,\"token\":\"vm-91dd8799:1\",\"lines\":[[4,\"info\",\"making\"]]}\n", "todo:ok": "{\"attempts\":[{\"isAnswered\":true,\"outcome\":\"waiting\",\"token\":\"vm-91dd8799:102\",\"finishedAt\":1798753120368,\"answer\":{\"at\":1798753120390,\"approved\":true,\"note\":\"Looks right.\",\"by\":\"ana\"},\"committed\":true,\"startedAt\":1798753120367,\"worker\":\"vm-91dd8799\"}],\"status\":\"done\",\"met\":1}"}','["{\"at\":1798753120332,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798753120341,\"kind\":\"started\"}", "{\"attempt\":1,\"step\":\"made\",\"worker\":\"vm-91dd8799\",\"at\":1798753120341,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"make\"}", "{\"total\":4,\"attempt\":1,\"done\":1,\"step\":\"made\",\"worker\":\"vm-91dd8799\",\"at\":1798753120365,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"make\"}", "{\"attempt\":1,\"step\":\"text\",\"worker\":\"vm-91dd8799\",\"at\":1798753120365,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"write\"}", "{\"total\":4,\"attempt\":1,\"done\":2,\"step\":\"text\",\"worker\":\"vm-91dd8799\",\"at\":1798753120367,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"write\"}", "{\"attempt\":1,\"step\":\"ok\",\"worker\":\"vm-91dd8799\",\"at\":1798753120367,\"status\":\"in_progress\",\"kind\":\"todo\"}", "{\"worker\":\"vm-91dd8799\",\"attempt\":1,\"step\":\"ok\",\"reason\":\"waiting\",\"at\":1798753120368,\"outcome\":\"waiting\",\"question\":\"Go on?\",\"status\":\"in_progress\",\"kind\":\"todo\"}", "{\"at\":1798753120390,\"note\":\"Looks right.\",\"by\":\"ana\",\"kind\":\"decided\",\"step\":\"ok\",\"approved\":true}", "{\"total\":4,\"done\":3,\"step\":\"ok\",\"at\":1798753120390,\"status\":\"done\",\"kind\":\"todo\"}", "{\"attempt\":1,\"step\":\"read\",\"worker\":\"vm-91dd8799\",\"at\":1798753120393,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"read\"}", "{\"total\":4,\"attempt\":1,\"done\":4,\"step\":\"read\",\"worker\":\"vm-91dd8799\",\"at\":1798753120396,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"read\"}", "{\"total\":4,\"done\":4,\"at\":1798753120396,\"createdAt\":1798753120332,\"kind\":\"done\"}"]',NULL,NULL);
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
INSERT INTO "briefrun_schema" VALUES('0015');
CREATE TABLE briefrun_session_fields (
	session VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (session, name)
);
CREATE TABLE briefrun_sign_ins (
	digest VARCHAR NOT NULL, 
	is_link BOOLEAN NOT NULL, 
	kind VARCHAR NOT NULL, 
	proof TEXT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (digest)
);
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
	held_until BIGINT, earlier_runs TEXT, retry TEXT, 
	PRIMARY KEY (schedule, at)
);
CREATE TABLE briefrun_tokens (
	name VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (name), 
	CONSTRAINT one_token_per_digest UNIQUE (digest)
);
INSERT INTO "briefrun_tokens" VALUES('ana','2f3b043a530bed485414bb062d2585ef3f7ccfbe5091628ee5c0e4517417d622','approver','2026-12-31 21:38:39.261030');
CREATE TABLE briefrun_triggers (
	name VARCHAR NOT NULL, 
	spec TEXT NOT NULL, 
	source VARCHAR NOT NULL, 
	since BIGINT NOT NULL, 
	paused BOOLEAN NOT NULL, 
	applied BOOLEAN NOT NULL, 
	rate_used_until DOUBLE NOT NULL, 
	PRIMARY KEY (name)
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
	created_at DATETIME NOT NULL, is_retired BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (workflow, number), 
	CONSTRAINT one_version_per_content UNIQUE (workflow, digest), 
	CONSTRAINT one_version_per_promotion UNIQUE (workflow, promotion), 
	CONSTRAINT current_is_approved CHECK (promotion IS NULL OR status = 'approved')
);
INSERT INTO "briefrun_versions" VALUES('files',1,'fdd0d53157f159f194b843c88c09de50c954c2c4528bf7c1bb8677fcdff1a614','{"format": 1, "name": "files", "steps": [{"id": "made", "tool": "make"}, {"id": "text", "tool": "write"}, {"id": "ok", "approval": "Go on?", "approvers": ["ana"]}, {"id": "read", "tool": "read", "args": {"file": "{{ made }}", "text": "{{ text }}"}}]}',NULL,'file','2d94f7da59a027e1e5a3c639703840a22d72ad61923385c58a0bc420fc48ca97','approved',1,'2026-12-31 21:38:39.450062',0);
CREATE TABLE briefrun_webhook_ids (
	"trigger" VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	expires_at BIGINT, 
	PRIMARY KEY ("trigger", id)
);
CREATE INDEX runs_by_end ON briefrun_runs (finished_at);
CREATE INDEX runs_by_age ON briefrun_runs (created_at, id);
CREATE INDEX schedules_by_due ON briefrun_schedules (due_at);
CREATE INDEX ticks_by_time ON briefrun_ticks (state, at);
CREATE INDEX ticks_by_state ON briefrun_ticks (schedule, state, kind, at);
CREATE INDEX notices_by_due ON briefrun_notices (due_at);
CREATE INDEX notices_by_state ON briefrun_notices (state, at);
CREATE INDEX runs_by_workflow ON briefrun_runs (workflow, created_at, id);
CREATE INDEX runs_by_status ON briefrun_runs (status, created_at, id);
CREATE INDEX runs_by_outcome ON briefrun_runs (workflow, status, created_at, id);
CREATE INDEX runs_by_version ON briefrun_runs (workflow, version, created_at, id);
CREATE INDEX events_by_topic ON briefrun_events (name, "key", number);
CREATE INDEX events_by_age ON briefrun_events (is_announced, at);
CREATE INDEX triggers_by_source ON briefrun_triggers (source);
CREATE INDEX deliveries_by_due ON briefrun_deliveries (due_at);
CREATE INDEX deliveries_in_order ON briefrun_deliveries ("trigger", due_at, number);
CREATE INDEX deliveries_by_hold ON briefrun_deliveries (held_until);
CREATE INDEX deliveries_by_trigger ON briefrun_deliveries ("trigger", number);
CREATE INDEX deliveries_by_cause ON briefrun_deliveries ("trigger", cause);
CREATE INDEX deliveries_by_debounce ON briefrun_deliveries ("trigger", debounce_key, due_at);
CREATE INDEX deliveries_by_state ON briefrun_deliveries (state, at);
CREATE INDEX webhook_ids_by_expiry ON briefrun_webhook_ids (expires_at);
CREATE INDEX terms_by_age ON briefrun_run_terms (created_at);
CREATE INDEX runs_by_key ON briefrun_runs ("key", workflow);
CREATE INDEX runs_by_error ON briefrun_runs (created_at, id, error) WHERE error IS NOT NULL;
CREATE INDEX sign_ins_by_expiry ON briefrun_sign_ins (expires_at);
CREATE INDEX audit_by_who ON briefrun_audit (who, id);
CREATE INDEX audit_by_action ON briefrun_audit (action, id);
CREATE INDEX runs_with_times ON briefrun_runs (workflow, created_at, status, finished_at);
CREATE INDEX runs_by_cause ON briefrun_runs (cause, created_at, id, workflow, version, finished_at) WHERE cause IS NOT NULL;
DELETE FROM "sqlite_sequence";
COMMIT;
