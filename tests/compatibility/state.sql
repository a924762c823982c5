-- The state that toolcrib 0.1.0 left for the project beside this file. Never edit or remake it.
PRAGMA user_version = 5;
BEGIN TRANSACTION;
CREATE TABLE alerts (
    name TEXT NOT NULL,
    subject TEXT NOT NULL,
    seen_at INTEGER NOT NULL,
    PRIMARY KEY (name, subject)
);
CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    binding TEXT NOT NULL,
    tool_name TEXT NOT NULL,
    caller TEXT NOT NULL,
    state TEXT NOT NULL,
    args TEXT NOT NULL,
    prompt TEXT NOT NULL,
    roles TEXT,
    created_at INTEGER NOT NULL,
    lifetime_ms INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    decided_by TEXT,
    reason TEXT
);
INSERT INTO "approvals" VALUES('ap_b183cc286e307ee3','a9739ad8d0568246ca84ec8b227f83a21212f9f145679b89fd1d519108f31b35','pay','sam','pending','{"item":"lunch"}','Allow the tool pay to run?
Arguments: {"item":"lunch"}','["manager"]',1798214146834,3153600000000,4951814146834,NULL,NULL);
INSERT INTO "approvals" VALUES('ap_c2a1a3883a064969','fa147ce65aba17ac38e52a30b897a568a7f3d882937f6ccb0f47865a7b5ab518','pay','sam','pending','{"item":"608f7e39-e7b6-4592-860f-12689cc10d26"}','Allow the tool pay to run?
Arguments: {"item":"608f7e39-e7b6-4592-860f-12689cc10d26"}','["manager"]',1798214147455,3153600000000,4951814147455,NULL,NULL);
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    writer INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    kind TEXT NOT NULL,
    request_id TEXT NOT NULL,
    at INTEGER NOT NULL,
    tool_name TEXT NOT NULL,
    caller TEXT NOT NULL,
    status TEXT NOT NULL,
    latency_us INTEGER NOT NULL,
    details TEXT NOT NULL,
    payload_digest TEXT NOT NULL,
    hash TEXT NOT NULL,
    payload TEXT
);
INSERT INTO "audit" VALUES(1,1,1,'call','01a2adea-3be1-7ca3-82ba-699cb94a3cb7',1798214138849,'add','local','ok',4116,'{"tool_id":"86d0f406-b5f6-55c8-a53d-9280fc674de9","category":"OTHER","effect":"read","risk":"L5","toolSafety":{"version":"1.0","runtime":{"id":"toolcrib/unconfined","minVersion":"0.1.0"},"category":{"source":"user","id":"OTHER"},"capabilities":{"network":{"mode":"blocked","hosts":[]},"fileRead":false,"fileWrite":false}},"confinement":null,"content_hash":"3f0d256a36f4a8af415a5032e343bcd5261280907951106f81da334a6fc73203","roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"test","provider_call_id":null,"parent_id":null,"trace_id":null,"test":true,"step":"output","approval":null,"duplicate_of":null,"decisions":[{"check":"tool","allowed":true,"reason":"tool_allowed","rule":"policy.allow_tools"}],"retry_count":0,"reason":null,"replayed":false,"flags":[]}','c7e842b4d9d174e89d2324c225bf2713c18dfb07890992450670a05e06c933ee','6e5893d5b64eccbebdee0bcfe1c35cf23691a8e01453cfa25fa4af2c2c620c9d','{"salt":"97c2fa4001062898","args":{"a":2,"b":3},"repairs":[],"targets":["add"],"output":5,"logs":[]}');
INSERT INTO "audit" VALUES(2,1,2,'call','01a2adea-3bf6-7f77-8a61-c6d7b7a069b1',1798214138870,'reverse','local','ok',399740,'{"tool_id":"6ed52498-bfbd-57a8-8ac7-6dd78874e209","category":"OTHER","effect":"read","risk":"L0","toolSafety":{"version":"1.0","runtime":{"id":"toolcrib/quickjs-wasm","minVersion":"0.1.0","ecmaVersion":"2024","javaInterop":false,"helpers":["safety.parser/v1"],"console":true},"category":{"source":"user","id":"OTHER"},"capabilities":{"network":{"mode":"blocked","hosts":[]},"fileRead":false,"fileWrite":false}},"confinement":null,"content_hash":"2d41689e36f09c8f6ed35a44afcb541f122d238cc03ed3eac7948fc950443cc3","roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"test","provider_call_id":null,"parent_id":null,"trace_id":null,"test":true,"step":"output","approval":null,"duplicate_of":null,"decisions":[{"check":"tool","allowed":true,"reason":"tool_allowed","rule":"policy.allow_tools"}],"retry_count":0,"reason":null,"replayed":false,"flags":[]}','71c4498b309dff1c02ebcbb0e3a65c13a34fc7fec60bb433645dffca8193a57b','d2355f3850855c65b00000f758d9d07af48ea4c35e66cb289590fe958fef6478','{"salt":"c55e23ea8728152d","args":{"text":"ab"},"repairs":[],"targets":["reverse"],"output":"ba","logs":[]}');
INSERT INTO "audit" VALUES(3,1,3,'call','01a2adea-3d86-7fc7-8bcf-e77e9ba189b3',1798214139270,'shout','local','ok',8700,'{"tool_id":"876da0db-af03-56aa-b46c-e6a4dcb44716","category":"OTHER","effect":"read","risk":"L0","toolSafety":{"version":"1.0","runtime":{"id":"toolcrib/quickjs-wasm","minVersion":"0.1.0","ecmaVersion":"2024","javaInterop":false,"helpers":["safety.parser/v1"],"console":true},"category":{"source":"user","id":"OTHER"},"capabilities":{"network":{"mode":"blocked","hosts":[]},"fileRead":false,"fileWrite":false}},"confinement":null,"content_hash":"c3b5d8d8e99bac25c16235eebd4e1622cf1331e1ab849ba57d31f89f63aacb82","roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"test","provider_call_id":null,"parent_id":null,"trace_id":null,"test":true,"step":"output","approval":null,"duplicate_of":null,"decisions":[{"check":"tool","allowed":true,"reason":"tool_allowed","rule":"policy.allow_tools"}],"retry_count":0,"reason":null,"replayed":false,"flags":[]}','d640dfccecf9b55bf412d4cfd76dac8b4622efa2873505f05440e77da0c313ba','7b2d2b9ca7326aceb1980c0ca6005c94103e6cf4e4016b3d8c8dcd84d7fbbbd5','{"salt":"da174aa8a2cc6a54","args":{"text":"hello"},"repairs":[],"targets":["shout"],"output":"HELLO","logs":[]}');
INSERT INTO "audit" VALUES(4,1,4,'call','01a2adea-3d90-796f-85d3-dd526afe001b',1798214139280,'stars','local','ok',970,'{"tool_id":"17eed1db-a399-51f1-aac4-dc037f6af3fa","category":"OTHER","effect":"read","risk":"L3","toolSafety":{"version":"1.0","runtime":{"id":"toolcrib/quickjs-wasm","minVersion":"0.1.0","ecmaVersion":"2024","javaInterop":false,"helpers":["safety.parser/v1","safety.http/v1"],"console":true},"category":{"source":"user","id":"OTHER"},"capabilities":{"network":{"mode":"allowlist","hosts":["api.example.com"]},"fileRead":false,"fileWrite":false}},"confinement":null,"content_hash":"cbe1993d7b2d5fb4770146d88ff3473bb375bf5e5ea42fa75997b70c6586cb14","roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"test","provider_call_id":null,"parent_id":null,"trace_id":null,"test":true,"step":"output","approval":null,"duplicate_of":null,"decisions":[{"check":"tool","allowed":true,"reason":"tool_allowed","rule":"policy.allow_tools"},{"check":"network","allowed":true,"reason":"declared_host","rule":"declared hosts"}],"retry_count":0,"reason":null,"replayed":false,"flags":[]}','b498e49c505a3cf7c8df6ab1d930c161ad648daa81be2e141a02ee9deaf9e112','699d082f69c303e3e489cf0503650cd037e28022160fda09be8febf05d095696','{"salt":"9de1fbf4fb635d61","args":{"repo":"one"},"repairs":[],"targets":["stars","GET https://api.example.com/repos/one"],"output":{"stars":7},"logs":[]}');
INSERT INTO "audit" VALUES(5,2,1,'intent','01a2adea-5616-73f7-8f19-0699aeb0eb73',1798214145558,'reserve','sam','OUTCOME_UNKNOWN',0,'{"tool_id":"14efe7a4-aa5e-5014-9672-255a49123b1f","category":"OTHER","effect":"write","risk":"L0","toolSafety":{"version":"1.0","runtime":{"id":"toolcrib/quickjs-wasm","minVersion":"0.1.0","ecmaVersion":"2024","javaInterop":false,"helpers":["safety.parser/v1"],"console":true},"category":{"source":"user","id":"OTHER"},"capabilities":{"network":{"mode":"blocked","hosts":[]},"fileRead":false,"fileWrite":false}},"confinement":null,"content_hash":"a20ddc4f08dc5d2a5dd632156c303d27d70627bd3e9b96c4e7d003c8208cf455","roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"cli","provider_call_id":null,"parent_id":null,"trace_id":null,"test":false,"step":"capacity","approval":null,"duplicate_of":null,"decisions":[{"check":"tool","allowed":true,"reason":"tool_allowed","rule":"policy.allow_tools"}],"retry_count":0,"reason":"unfinished"}','c791f5d12b515fe15cf54347d851e283df1531e1fc1ada02d23102983b84ae31','c84a23afd7d7c63da6ab454a6bd37c3df5e1ad8b8643c23f92064b4b7c159eaf','{"salt":"8df28c9c1312cdbd","args":{"sku":"A"},"repairs":[],"targets":["reserve"]}');
INSERT INTO "audit" VALUES(6,2,2,'call','01a2adea-5616-73f7-8f19-0699aeb0eb73',1798214145558,'reserve','sam','ok',82844,'{"tool_id":"14efe7a4-aa5e-5014-9672-255a49123b1f","category":"OTHER","effect":"write","risk":"L0","toolSafety":{"version":"1.0","runtime":{"id":"toolcrib/quickjs-wasm","minVersion":"0.1.0","ecmaVersion":"2024","javaInterop":false,"helpers":["safety.parser/v1"],"console":true},"category":{"source":"user","id":"OTHER"},"capabilities":{"network":{"mode":"blocked","hosts":[]},"fileRead":false,"fileWrite":false}},"confinement":null,"content_hash":"a20ddc4f08dc5d2a5dd632156c303d27d70627bd3e9b96c4e7d003c8208cf455","roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"cli","provider_call_id":null,"parent_id":null,"trace_id":null,"test":false,"step":"output","approval":null,"duplicate_of":null,"decisions":[{"check":"tool","allowed":true,"reason":"tool_allowed","rule":"policy.allow_tools"}],"retry_count":0,"reason":null,"replayed":false,"flags":[]}','b4ee6580693d524c5eb5ab6e7e2dad88a3cb64e6e603570510a515dae8f99f58','21e8f6107a0ad93dd526f4eafaea846fb1b092cb6c9f75c00ef2daf22557e99e','{"salt":"6de56ed8d5094b80","args":{"sku":"A"},"repairs":[],"targets":["reserve"],"output":"3dd94ad6-6615-4f54-a194-c33e1096ccbf","logs":[]}');
INSERT INTO "audit" VALUES(7,3,1,'call','01a2adea-5860-7a1e-805e-d987be083e05',1798214146144,'shout','sam','ok',93114,'{"tool_id":"876da0db-af03-56aa-b46c-e6a4dcb44716","category":"OTHER","effect":"read","risk":"L0","toolSafety":{"version":"1.0","runtime":{"id":"toolcrib/quickjs-wasm","minVersion":"0.1.0","ecmaVersion":"2024","javaInterop":false,"helpers":["safety.parser/v1"],"console":true},"category":{"source":"user","id":"OTHER"},"capabilities":{"network":{"mode":"blocked","hosts":[]},"fileRead":false,"fileWrite":false}},"confinement":null,"content_hash":"c3b5d8d8e99bac25c16235eebd4e1622cf1331e1ab849ba57d31f89f63aacb82","roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"cli","provider_call_id":null,"parent_id":null,"trace_id":null,"test":false,"step":"output","approval":null,"duplicate_of":null,"decisions":[{"check":"tool","allowed":true,"reason":"tool_allowed","rule":"policy.allow_tools"}],"retry_count":0,"reason":null,"replayed":false,"flags":[]}','0c9ff226a52ca767c1b6f57a5be05753b5e825147cd5452167602a9407b2c473','0dae386421cfde80d9913510f427aa15d9307a4206174144b9a4d42a782a3ff5','{"salt":"77908a4e03a959c4","args":{"text":"héllo"},"repairs":[],"targets":["shout"],"output":"HÉLLO","logs":[]}');
INSERT INTO "audit" VALUES(8,4,1,'call','01a2adea-5b0f-7a02-812d-74a6fbe99e5a',1798214146831,'pay','sam','APPROVAL_REQUIRED',6194,'{"tool_id":"1009ad9a-6164-5f3e-90e5-bc347ca31bab","category":"OTHER","effect":"write","risk":"L0","toolSafety":{"version":"1.0","runtime":{"id":"toolcrib/quickjs-wasm","minVersion":"0.1.0","ecmaVersion":"2024","javaInterop":false,"helpers":["safety.parser/v1"],"console":true},"category":{"source":"user","id":"OTHER"},"capabilities":{"network":{"mode":"blocked","hosts":[]},"fileRead":false,"fileWrite":false}},"confinement":null,"content_hash":"ab135d936b03633a0ea2d2be5ac6c2e76880cabdd043dccce0f7adbe6dfc7161","roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"cli","provider_call_id":null,"parent_id":null,"trace_id":null,"test":false,"step":"approval","approval":{"id":"ap_b183cc286e307ee3","state":"pending","decided_by":null},"duplicate_of":null,"decisions":[{"check":"tool","allowed":true,"reason":"tool_allowed","rule":"policy.allow_tools"}],"retry_count":0,"reason":"approval_pending","replayed":false,"flags":[]}','813d1d1d12b0879f94a77f07388edea7902b77e68cefe02b3d37c8f8c62b1bf4','003ffa79de8695d3adab209f9f4338b4b57b5dac8b64edabdcded8b5d28f3658','{"salt":"76ee8eaced8dbcd4","args":{"item":"lunch"},"repairs":[],"targets":["pay"],"output":null,"logs":[],"message":"This call waits for a person''s approval (ap_b183cc286e307ee3). Once they approve, make exactly the same call again.","fix":"Run: toolcrib approvals approve ap_b183cc286e307ee3 --caller YOU --role manager"}');
INSERT INTO "audit" VALUES(9,5,1,'intent','01a2adea-5cf6-7d26-80be-063d6d5c7fd2',1798214147318,'workflow.run.order','sam','OUTCOME_UNKNOWN',0,'{"tool_id":"983e7f7e-60a7-5b6d-8be5-cfda130bfcd6","category":"OTHER","effect":"write","risk":"L0","toolSafety":{"version":"1.0","runtime":{"id":"toolcrib/quickjs-wasm","minVersion":"0.1.0","ecmaVersion":"2024","javaInterop":false,"helpers":["safety.parser/v1"],"console":true},"category":{"source":"user","id":"OTHER"},"capabilities":{"network":{"mode":"blocked","hosts":[]},"fileRead":false,"fileWrite":false}},"confinement":null,"content_hash":"c48532c13f8d6f1303842668986ebe094229aaa2b96aaf2b61a5e7cf0ca8edc1","roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"cli","provider_call_id":null,"parent_id":null,"trace_id":null,"test":false,"step":"capacity","approval":null,"duplicate_of":null,"decisions":[{"check":"tool","allowed":true,"reason":"tool_allowed","rule":"policy.allow_tools"}],"retry_count":0,"reason":"unfinished"}','bb4600f4852bdb8333ef2e15fc5981fd72215fa10cf32b92e988c8d59a96682f','eac0e422a7214f767418b5ff88a213b3c92833c9ec348ce77c562c23279f9608','{"salt":"309e026ec75e9332","args":{"sku":"B"},"repairs":[],"targets":["workflow.run.order"]}');
INSERT INTO "audit" VALUES(10,5,2,'intent','01a2adea-5d05-7249-8316-76b19117e39c',1798214147333,'reserve','sam','OUTCOME_UNKNOWN',0,'{"tool_id":"14efe7a4-aa5e-5014-9672-255a49123b1f","category":"OTHER","effect":"write","risk":"L0","toolSafety":{"version":"1.0","runtime":{"id":"toolcrib/quickjs-wasm","minVersion":"0.1.0","ecmaVersion":"2024","javaInterop":false,"helpers":["safety.parser/v1"],"console":true},"category":{"source":"user","id":"OTHER"},"capabilities":{"network":{"mode":"blocked","hosts":[]},"fileRead":false,"fileWrite":false}},"confinement":null,"content_hash":"a20ddc4f08dc5d2a5dd632156c303d27d70627bd3e9b96c4e7d003c8208cf455","roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"cli","provider_call_id":null,"parent_id":"01a2adea-5cf6-7d26-80be-063d6d5c7fd2","trace_id":null,"test":false,"step":"capacity","approval":null,"duplicate_of":null,"decisions":[{"check":"tool","allowed":true,"reason":"tool_allowed","rule":"policy.allow_tools"}],"retry_count":0,"reason":"unfinished"}','175ea7567d7aec1ffbfe77efe7f9ac89dbe684dd098e517b92bc64348c2768f3','d10cff9b7628ae7e55f3c24e0c9afde352fb707be46aff21110db75c945bf666','{"salt":"5a12e4f54b17ebdd","args":{"sku":"B"},"repairs":[],"targets":["reserve"]}');
INSERT INTO "audit" VALUES(11,5,3,'call','01a2adea-5d05-7249-8316-76b19117e39c',1798214147333,'reserve','sam','ok',116613,'{"tool_id":"14efe7a4-aa5e-5014-9672-255a49123b1f","category":"OTHER","effect":"write","risk":"L0","toolSafety":{"version":"1.0","runtime":{"id":"toolcrib/quickjs-wasm","minVersion":"0.1.0","ecmaVersion":"2024","javaInterop":false,"helpers":["safety.parser/v1"],"console":true},"category":{"source":"user","id":"OTHER"},"capabilities":{"network":{"mode":"blocked","hosts":[]},"fileRead":false,"fileWrite":false}},"confinement":null,"content_hash":"a20ddc4f08dc5d2a5dd632156c303d27d70627bd3e9b96c4e7d003c8208cf455","roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"cli","provider_call_id":null,"parent_id":"01a2adea-5cf6-7d26-80be-063d6d5c7fd2","trace_id":null,"test":false,"step":"output","approval":null,"duplicate_of":null,"decisions":[{"check":"tool","allowed":true,"reason":"tool_allowed","rule":"policy.allow_tools"}],"retry_count":0,"reason":null,"replayed":false,"flags":[]}','9a5856e9f8a401643d779f268f7f8cfe7a814e55064a81894dedcde22a1cc935','54ac40e08a1ea35e85949daa730a0c7fc31a1d4f3b8dd9c663a4e60e74cc75ef','{"salt":"e8b98c0a48e0cc90","args":{"sku":"B"},"repairs":[],"targets":["reserve"],"output":"608f7e39-e7b6-4592-860f-12689cc10d26","logs":[]}');
INSERT INTO "audit" VALUES(12,5,4,'call','01a2adea-5d7d-7836-8981-e0145ef2c613',1798214147453,'pay','sam','APPROVAL_REQUIRED',1549,'{"tool_id":"1009ad9a-6164-5f3e-90e5-bc347ca31bab","category":"OTHER","effect":"write","risk":"L0","toolSafety":{"version":"1.0","runtime":{"id":"toolcrib/quickjs-wasm","minVersion":"0.1.0","ecmaVersion":"2024","javaInterop":false,"helpers":["safety.parser/v1"],"console":true},"category":{"source":"user","id":"OTHER"},"capabilities":{"network":{"mode":"blocked","hosts":[]},"fileRead":false,"fileWrite":false}},"confinement":null,"content_hash":"ab135d936b03633a0ea2d2be5ac6c2e76880cabdd043dccce0f7adbe6dfc7161","roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"cli","provider_call_id":null,"parent_id":"01a2adea-5cf6-7d26-80be-063d6d5c7fd2","trace_id":null,"test":false,"step":"approval","approval":{"id":"ap_c2a1a3883a064969","state":"pending","decided_by":null},"duplicate_of":null,"decisions":[{"check":"tool","allowed":true,"reason":"tool_allowed","rule":"policy.allow_tools"}],"retry_count":0,"reason":"approval_pending","replayed":false,"flags":[]}','02440a9e40f64527479cbfe6fecf821fbe5d1fab9c5a4d1c96189b18c2bddca3','90ac17e990ae645ce88fd4e67134aad75bd44a76f69ad3a7b8e8db64157e63af','{"salt":"bad042203f798738","args":{"item":"608f7e39-e7b6-4592-860f-12689cc10d26"},"repairs":[],"targets":["pay"],"output":null,"logs":[],"message":"This call waits for a person''s approval (ap_c2a1a3883a064969). Once they approve, make exactly the same call again.","fix":"Run: toolcrib approvals approve ap_c2a1a3883a064969 --caller YOU --role manager"}');
INSERT INTO "audit" VALUES(13,5,5,'call','01a2adea-5cf6-7d26-80be-063d6d5c7fd2',1798214147318,'workflow.run.order','sam','APPROVAL_REQUIRED',137975,'{"tool_id":"983e7f7e-60a7-5b6d-8be5-cfda130bfcd6","category":"OTHER","effect":"write","risk":"L0","toolSafety":{"version":"1.0","runtime":{"id":"toolcrib/quickjs-wasm","minVersion":"0.1.0","ecmaVersion":"2024","javaInterop":false,"helpers":["safety.parser/v1"],"console":true},"category":{"source":"user","id":"OTHER"},"capabilities":{"network":{"mode":"blocked","hosts":[]},"fileRead":false,"fileWrite":false}},"confinement":null,"content_hash":"c48532c13f8d6f1303842668986ebe094229aaa2b96aaf2b61a5e7cf0ca8edc1","roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"cli","provider_call_id":null,"parent_id":null,"trace_id":null,"test":false,"step":"execute","approval":null,"duplicate_of":null,"decisions":[{"check":"tool","allowed":true,"reason":"tool_allowed","rule":"policy.allow_tools"}],"retry_count":0,"reason":"approval_pending","replayed":false,"flags":[]}','94fe3239af430cbeb015e63b1bfbce45c1ffd2cf11ca9fa91d346f37ec83e15e','ca93b49ffff3f39ed1ccfe7bbd947d98180ba87fe895367f9913d3139d0d7e8d','{"salt":"e4d05e02739568e1","args":{"sku":"B"},"repairs":[],"targets":["workflow.run.order"],"output":{"steps":{"reserve":"done","pay":"waiting"}},"logs":[],"message":"Step ''pay'' waits: This call waits for a person''s approval (ap_c2a1a3883a064969). Once they approve, make exactly the same call again.","fix":"Run: toolcrib approvals approve ap_c2a1a3883a064969 --caller YOU --role manager"}');
INSERT INTO "audit" VALUES(14,6,1,'action','01a2adea-5eca-7583-88cd-132c8ae7986a',1798214147786,'token.create','local','ok',0,'{"tool_id":null,"category":null,"effect":null,"risk":null,"toolSafety":null,"confinement":null,"content_hash":null,"roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"operator","provider_call_id":null,"parent_id":null,"trace_id":null,"test":false,"step":null,"approval":null,"duplicate_of":null,"decisions":[],"retry_count":0,"subject":{"id":"tk_b8fe4d28d203","for":"kim","roles":"manager"}}','8fa870923b13ab369d1dd76a3cc380bca414b07d5e21c947ae3d91427c02bae9','b272cc6519d148db201bca84f1807b8c7e353d4d487880c6905b9ba8db5eeb62','{"salt":"7f62a9b1757818bb","args":{"id":"tk_b8fe4d28d203","for":"kim","roles":"manager","reason":null},"message":null}');
INSERT INTO "audit" VALUES(15,7,1,'action','01a2adea-639d-78cb-8ba5-aa8bc992ada2',1798214149021,'tool.disable','local','ok',0,'{"tool_id":null,"category":null,"effect":null,"risk":null,"toolSafety":null,"confinement":null,"content_hash":null,"roles":[],"scopes":[],"segment":null,"workspace":null,"conversation":null,"channel":"operator","provider_call_id":null,"parent_id":null,"trace_id":null,"test":false,"step":null,"approval":null,"duplicate_of":null,"decisions":[],"retry_count":0,"subject":{"id":"stars","tool":"stars"}}','5b51b3059a78e8824797fcdf003012eddafb3d85d9a2010b6cbf1f4f59fc7e74','458fa062c6f82586bd0c8efcd7f135cd2062617513d84346f4c557ff703dd0b6','{"salt":"e51e1091ae818698","args":{"id":"stars","tool":"stars","reason":"Retired"},"message":null}');
CREATE TABLE audit_writers (
    number INTEGER PRIMARY KEY,
    started_at INTEGER NOT NULL,
    process TEXT NOT NULL,
    hash TEXT NOT NULL,
    last_seq INTEGER
);
INSERT INTO "audit_writers" VALUES(1,1798214138869,'host:4944','74ab64ff478a07db8545945594bf164219a1efaf065ed01f0e0d14111ec65fbc',4);
INSERT INTO "audit_writers" VALUES(2,1798214145637,'host:5243','a6d41f6eec777621276fd9f957a838eedeeaae86c9d18cf485196960a42afc1a',2);
INSERT INTO "audit_writers" VALUES(3,1798214146238,'host:5473','6d842a28dbe450d1b92e07de0539d380a3058ddd6c18c5adfb4c19815112ffcf',1);
INSERT INTO "audit_writers" VALUES(4,1798214146838,'host:5600','0d9bf24ac0844dab588e7b57948389f0cb9d2fdd125df3c64904d4eafd465f91',1);
INSERT INTO "audit_writers" VALUES(5,1798214147332,'host:5629','6cb11e26c25d230e6e6d3c8d706b8570a4c74c0f72eabeb7a07675446328a8f0',5);
INSERT INTO "audit_writers" VALUES(6,1798214147789,'host:5678','9c4c03012720cc2caa506a246984e2eb6f4f88f59162f92d1cc1e755199824c0',1);
INSERT INTO "audit_writers" VALUES(7,1798214149022,'host:5790','1d967a539ce3a79bea3b6d31a3ae3ef5df373dcd6c3472fd629deb89fea4d78c',1);
CREATE TABLE changed_pins (
    pin TEXT PRIMARY KEY
);
CREATE TABLE claim_keys (
    digest TEXT PRIMARY KEY,
    claim TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "claim_keys" VALUES('0e1b2f6f15dee609e82f3d72953cbbff945fcc2aaea6ce2fd8712298192daae5','01a2adea-5616-73f7-8f19-0699aeb0eb73');
INSERT INTO "claim_keys" VALUES('c5cb65ec22d6dfa4bdf3c55410440ef5843bb0a72f48391a9aaaf5b994e3989b','01a2adea-5860-7a1e-805e-d987be083e05');
INSERT INTO "claim_keys" VALUES('cafbac9b1ad17389ce1de20c08926927240696376cd4f4fdda417486724b221b','01a2adea-5d05-7249-8316-76b19117e39c');
INSERT INTO "claim_keys" VALUES('fe8fb68b962250f38fff4ced9042eb22d6858732859ab7588abe4654356a2be6','01a2adea-5d05-7249-8316-76b19117e39c');
CREATE TABLE claims (
    id TEXT PRIMARY KEY,
    holder TEXT NOT NULL UNIQUE,
    tool_name TEXT NOT NULL,
    caller TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    first_key TEXT,
    key_text TEXT,
    is_write INTEGER NOT NULL,
    state TEXT NOT NULL,
    reason TEXT,
    owner TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    lease_until INTEGER NOT NULL,
    window_ms INTEGER,
    expires_at INTEGER,
    result TEXT
);
INSERT INTO "claims" VALUES('01a2adea-5616-73f7-8f19-0699aeb0eb73','01a2adea-5616-73f7-8f19-0699aeb0eb73','reserve','sam','8239742d512984caa6678f525fe7a6a7831df6bc896a2caf0151d7978f80eb06','0e1b2f6f15dee609e82f3d72953cbbff945fcc2aaea6ce2fd8712298192daae5',NULL,1,'done',NULL,'fa6fbf52b74294c8',1798214145617,1798214205617,NULL,NULL,'{"output":"3dd94ad6-6615-4f54-a194-c33e1096ccbf","error":null,"flags":[],"content":null}');
INSERT INTO "claims" VALUES('01a2adea-5860-7a1e-805e-d987be083e05','01a2adea-5860-7a1e-805e-d987be083e05','shout','sam','d50b6f6a9ad0e1cc3922e3795b33b526afb979d255431c25e2f9d88794aa15ce','c5cb65ec22d6dfa4bdf3c55410440ef5843bb0a72f48391a9aaaf5b994e3989b',NULL,0,'done',NULL,'33f4b1ccefe8c6c1',1798214146218,1798214206218,86400000,1798300546238,'{"output":"HÉLLO","error":null,"flags":[],"content":null}');
INSERT INTO "claims" VALUES('01a2adea-5d05-7249-8316-76b19117e39c','01a2adea-5d05-7249-8316-76b19117e39c','reserve','sam','f1071949ed2a326314d499e9f5b1da2987d5a16f4fd8fbc2e8c67b9dcf382a9b','fe8fb68b962250f38fff4ced9042eb22d6858732859ab7588abe4654356a2be6',NULL,1,'done',NULL,'e319939a43de5434',1798214147442,1798214207442,NULL,NULL,'{"output":"608f7e39-e7b6-4592-860f-12689cc10d26","error":null,"flags":[],"content":null}');
CREATE TABLE disabled_tools (
    tool_name TEXT PRIMARY KEY,
    caller TEXT NOT NULL,
    reason TEXT,
    at INTEGER NOT NULL
);
INSERT INTO "disabled_tools" VALUES('stars','local','Retired',1798214149021);
CREATE TABLE marks (
    name TEXT PRIMARY KEY,
    value INTEGER NOT NULL
);
CREATE TABLE proposals (
    id TEXT PRIMARY KEY,
    tool_name TEXT NOT NULL,
    caller TEXT NOT NULL,
    spec TEXT NOT NULL,
    outcome TEXT NOT NULL,
    created_at INTEGER NOT NULL
);
CREATE TABLE rate_uses (
    bucket TEXT NOT NULL,
    seq INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (bucket, seq)
) WITHOUT ROWID;
CREATE TABLE run_steps (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL,
    name TEXT NOT NULL,
    output TEXT NOT NULL,
    UNIQUE (run, name)
);
INSERT INTO "run_steps" VALUES(1,'01a2adea-5cf6-7d26-80be-063d6d5c7fd2','reserve reserve','"608f7e39-e7b6-4592-860f-12689cc10d26"');
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    identity TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    owner TEXT,
    lease_until INTEGER NOT NULL,
    expires_at INTEGER
);
INSERT INTO "runs" VALUES('01a2adea-5cf6-7d26-80be-063d6d5c7fd2','191741a46d690010e3ec16095cce04e7a44a3b62409d3188175425f55b16ec19','f1071949ed2a326314d499e9f5b1da2987d5a16f4fd8fbc2e8c67b9dcf382a9b',NULL,1798214477332,NULL);
CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    caller TEXT NOT NULL,
    note TEXT,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    revoked_at INTEGER
);
INSERT INTO "tokens" VALUES('tk_b8fe4d28d203','c39f8b23f2a79f541039e38870dadb2cc98f2d375d1313f996628f9e55a75a48','{"id":"kim","roles":["manager"],"scopes":[],"segment":null,"workspace":null}',NULL,1798214147786,NULL,NULL);
CREATE INDEX audit_by_request ON audit (request_id);
CREATE INDEX claims_by_expiry ON claims (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX claims_unsettled ON claims (started_at) WHERE state <> 'done';
CREATE INDEX claim_keys_by_claim ON claim_keys (claim);
CREATE INDEX approvals_by_binding ON approvals (binding);
CREATE INDEX runs_by_identity ON runs (identity);
CREATE INDEX audit_by_time ON audit (at, kind, tool_name, status, latency_us, caller);
COMMIT;
