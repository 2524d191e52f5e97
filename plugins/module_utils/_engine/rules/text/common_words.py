"""English words of six letters or more that are too common to tell one conversation from another.

They are the most frequent third of the vocabulary of Google's BERT (bert-base-uncased, Apache 2.0), and the words that
are in eight or more source files of Hermes 0.19. A word that is another with a usual ending is left out.
"""

from __future__ import annotations

_ENDINGS = ("s", "es", "ed", "d", "ing", "ly", "er", "ers")


def is_common(word: str) -> bool:
    """`word` is in lower case."""
    stems = (word.removesuffix(ending) + last for ending in _ENDINGS if word.endswith(ending) for last in ("", "e"))
    return word in _WORDS or not _WORDS.isdisjoint(stems)


_TEXT = """
abandon abilities ability aboard abolished aboriginal aborted aborting aborts abraham abroad abruptly absence absent
absolute absorbed abspath abstract abstracteventloop abstractmethod academic academy accent accept acceptable acceptance
access accessdenied accessibility accessible accessor accident accidental acclaim accommodate accompanied accompanying
accomplished accordance according account accumulate accuracy accurate accused achieve achievement acknowledge
acknowledgement aclose acoustic acquire acquisition across acting action actionable activate activation active activist
activities activity actors actress actual adaptation adapted adapter adaptive adding addition additional additive
address adelaide adjacent adjust administered administration administrative administrator admiral admission admitted
adopted adoption adrian adults advance advantage adventure advertise advice advised advisor advisories advisory advocate
aerial affair affect affiliate afford affordance afghanistan afraid africa african aftermath afternoon afterward against
agencies agency agentic agents aggregate aggregation aggregator aggressive agnostic agreed agreement agrees agricultural
agriculture aiagent aiohttp airborne aircraft airfield airing airline airport alabama alaska albania albanian albany
albert alberta albums alcohol alerts alexander alexandra alexandria alfred algorithm aliases alibaba aligned alignment
allegations alleged alliance allied allies allison allmusic allowed allowing allowlist allows almost alongside
alphabetical alphanumeric alpine already alright altered alternate alternation alternative although altitude altogether
alumni always amanda amateur amazing amazon amazonaws ambassador ambient ambiguity ambiguous ambulance amendment america
american ammunition amongst amount amsterdam amusement analysis analytics analyze ancestors anchor ancient anderson
andrea andrew android angela angeles angels anglican animal animated animation anniversary annotate annotation announce
announcement annual anonymous another answer antarctic anthology anthony anthropic antonio anxiety anybody anymore
anyone anything anyway anywhere apartment apikey apollo apparent appdata appeal appear appearance append applicable
application applied applies applying appointed appointment appreciate approach appropriate approval approve approx
approximate apprunner arabia arabic arbitrary arcade archaeological archbishop arched architect architectural
architecture archive arctic argentina argentine argparse argued argues arguing argument argumentparser arizona arkansas
armenia armenian armies armored armstrong arnold around arranged arrangement arrays arrest arrival arrive arsenal arthur
article artifact artificial artillery artist artistic artwork ashley asking asleep aspect assassination assault assemble
assembly assert assessment assets assign assignee assignment assist assistance assistant associate association assume
assured astimezone asyncclient asyncio atexit athens athlete athletic atlanta atlantic atmosphere atomic atomically
attach attachment attack attempt attend attendance attention attitude attorney attract attraction attractive attribute
attributeerror attribution auckland auction audience august austin australia australian austria austrian authed
authenticate authentication autherror author authoritative authorities authority authorization authorize autobiography
automatic automatically automation automobile autonomous autostart autumn auxiliary availability available avenue
average aviation avoided avoiding avoids awaitable awaited awaiting awaits awarded awards awareness awkward azerbaijan
babies bachelor backed backend backfill background backing backlog backoff backslash backstop backticks backup backward
bacteria badges bailey balance baldwin ballet ballot baltimore bangladesh banking bankruptcy banned banner baptist
barbara barcelona barely barnes baronet baroque barracks barrel barrier baseball baseenvironment baseexception baseline
basement basename baseplatformadapter bashrc basically basket basketball bassist bastard batched batches batching
bathroom batman battalion batteries battery batting battle bearer bearing beaten beating beautiful beauty became because
become bedrock bedroom beetle before beginning begins behalf behave behavior behavioral behaviour behind beijing beings
belfast belgian belgium belgrade belief believe belong beneath benefit bengal benign benjamin bennett berkeley berlin
bernard beside bespoke better between beyond biblical bicycle bigger biggest billboard billed billing billion binaries
binary binding biography biological biology birmingham birthday bishop bitter bitwarden blacks blades blanket bleeding
blessed blindly blinked blocked blocker blocking blocklist blockquote blocks blonde bloody bluebubbles blueprint
boarding boards bodies boeing boilerplate bombardment bomber bombing bookkeeping boolean bootstrap border borough bosnia
boston bother bottle bottom bought boulevard boundaries boundary bounded bounding bounds bowling boxing boyfriend braces
bracket bradford bradley branch brandon brands brazil brazilian breadcrumb breakdown breaker breakfast breaking breaks
breast breath breathe breeding breeze bridge briefly brigade brigadier bright brighton brilliant bringing brings
brisbane bristol britain british broadcast broader broadway broken brokenpipeerror bronze brooklyn brooks brother
brought browse browserbase brunswick brushed brussels bubble bucket budapest buddhist budget buenos buffalo buffer
builder building builds builtin bulgaria bulgarian bullet bumped bumping bundle burden bureau burial buried burned
burning bursts burton business businessman butler butterfly button buying bypass bytearray bytesio byzantine cabinet
cached caches caching cadence calculated calendar calgary california callable callback called calledprocesserror caller
calling cambridge camera cameron camofox campaign campbell campus canada canadian cancel cancellation cancelled
cancellederror cancelling cancer candidate cannon cannot canonical canterbury canton canvas canyon capabilities
capability capable capacity capita capital capitol capped captain caption capture carbon cardiff cardinal career careful
caribbean carlos carolina caroline carpenter carpet carriage carried carrier carries carroll carrying carson carter
cartoon carved cascade casing casino cassie casting castle casual casualties catalog catalogue catches catching
categories category cathedral catherine catholic cattle caught caused causes causing cavalry ceased ceiling celebrate
celebration celebrity celtic cemetery census center central centralized centre centuries century ceremonies ceremony
certain certifi certificate certification cgroup chaining chains chairman chairs challenge chamber champion championship
chance chancellor change channel chapel chapter character characteristic characterized charge charity charles charleston
charlie charlotte charset charter charts chatgpt chatting cheaper cheapest checked checker checking checklist checkout
checkpoint checks cheeks cheese chelsea chemical chemistry cherry chester chicago chicken chiefs childhood children
chinese chocolate choice chokepoint choose chorus chosen christ christian christianity christine christmas christopher
chrome chromium chronicle chronos chuckled chunked chunking chunks church churchill cigarette cincinnati cinema circle
circuit circular circulation circumstances circus cities citing citizen citizenship civilian civilization claimed
claiming claims claire clamped clamping clamps clarify clarke classes classic classical classification classified
classifier classifies classify classmethod classroom claude cleaned cleaning cleanly cleans cleanup cleared clearer
clearing clearly clears clenched cleveland clicked clicking clicks client clientsession clienttimeout climate climbed
climbing clinic clinical clinton clipboard clobber closed closely closer closes closest closet closing closure clothes
clothing cloudflare clouds cluster cmdline coached coaches coaching coalesce coalition coarse coastal codebase coding
coerce coercion coffee cognitive coherent collaborated collaboration collapse collar colleagues collect collection
collective collector college collegiate collide collins collision cologne colombia colonel colonial colonies colons
colony colorado colored colors colour columbia columbus column combat combination combine comedian comedy comfort
comfortable comics coming command commenced comment commentary commerce commercial commission commit commitment
committee common commonwealth commune communicate communication communist communities community compact compaction
companies companion company compare comparison compat compatibility compatible compensation compete competition
competitive competitors compilation compile complained complaints complements complete completedprocess completion
complex complicated component compose composite composition compound comprehensive compress compression compressor
comprises comprising compromised computation compute concatenated conceived concentrate concentration concept concern
concert concerto concise concluded conclusion concrete concurrency concurrent condemned condition conditional conduct
conductor confederate conference confidence confident config configurable configuration configure confirm confirmation
conflict confused confusing confusion congregation congress congressional conjunction connect connecterror connecticut
connection connectionerror connectivity connector connecttimeout connor conquest conrad conscious consciousness
consecutive consensus consent consequence consequently conservation conservative consider considerable considerably
consideration consist consistency consistent console consolidated consolidation conspiracy constant constituency
constitution constitutional constraint construct construction constructor consult consultant consume consumption contact
contain containment contemporary content contention contest contestant context contextcompressor contextlib
contextmanager contextvar contiguous continent continental continuation continue continuity continuous contract contrary
contrast contribute contribution control controlled controlling controversial controversy convenience convent convention
conventional conversation conversational converse conversion convert convicted conviction convince convoy cookie cooking
cooldown cooper cooperation cooperative coordinate coordination coordinator copenhagen copied copies copilot copper
copying copyright cornell corner cornwall coroutine corporate corporation correct correction correctness correlate
correlation corresponding corridor corrupt corruption cosmetic costume cottage cotton couldn council councillor counsel
counted counter counterpart counties counting countries country countryside counts county couple courage course
courthouse courts courtyard cousin coverage covered covering covers cpython cracked crafted crashed crashes crashing
crawford create creation creationflags creative creator creature credential credit cricket crimes criminal crisis
criteria critic critical criticised criticism criticized croatia croatian cronjob crossed crosses crossing crowded
crowned crucial cruise crushed crying cryptic crypto cryptography crystal ctypes cultural culture cumulative curated
curator curiosity curious curled currency current curriculum cursed curses cursor cursorrules curtis curved curves
custody custom customize cutoff cutting cycles cycling cylinder cyprus daemon dagger dakota dallas damage damned danced
dancer dancing danger dangerous dangling daniel danish darker darkness darling darwin dashboard dashboardauthprovider
dashes dashscope database dataclass datetime dating daughter davies daytona deadline deadlock deadly dealing deaths
debate debian debounce debugging debuted decade deceased december decide decimal decision declaration declarative
declare decline decode decompose decomposition decorated decrease decree decrypt dedicated dedupe deduplicate
deduplication deemed deepcopy deeper deepinfra deeply deepseek default defeat defence defend defense defensive deferred
deferring defers define definitely definition degenerate degradation degrade degree delaware delayed delays delegate
delegation delete deletion deliberate delicate delimited delimiter deliver deliverable deliveries delivery deltas demand
democracy democrat democratic demolished demons demonstrate demonstration demote denial denied denies denmark dennis
density denver denylist departed department departure depend dependencies dependency dependent depicted depicting deploy
deployment deposits deprecated deprecation depression deputy derive descendant descended descending descent describe
description descriptive descriptor desert deserve design designated designation desire desktop desperate despite
destination destiny destroy destruction destructive detach detail detect detection detective detector determination
determine deterministic deterministically detroit develop development device devnull devoted diagnose diagnostic dialect
dialog dialogue diameter diamond dictionary diesel differ difference different difficult difficulties difficulty difflib
digest digging digital digits dimension dimensional dingtalk dining dinner diocese diploma diplomatic direct direction
directional directive director directories directory dirname disable disagree disambiguate disambiguation disappear
disappointed disappointment disaster disbanded discard discipline disconnect discontinued discord discover discoverable
discovery discrimination discriminator discuss discussion disease dishes dismiss disney disorder dispatch display
displayname disposition dispute dissolved distance distant distinct distinction distinctive distinguish distributed
distribution district diverge diverse diversity divided divider divine diving division divorce docker dockerfile
docstring doctor doctorate doctrine document documentary documentation dollar domain domestic dominant dominated
dominican donald donated doorway dormant dorothy dotall dotenv dotted double douglas downgrade download downstairs
downstream downtown dozens drafted drafts dragged dragon drained draining drains dramatic drawing dreams dressed drifted
drifting drifts drinking drinks driven driver drives driving dropdown dropped dropping drummer dubbed dublin dumping
duncan duplicate duplication durable duration durham during duties dynamic dynamically dynasty eagerly eagles earlier
earliest earned earning earthquake easier easily easter eastern eating echoed echoes echoing economic economy ecosystem
ecuador edinburgh editable edited editing edition editor editorial edmonton edmund educated education educational edward
effect effective efficiency efficient effort egress egyptian eighteen eighth either elaborate elapsed elapses elderly
eldest eleanor elected election electoral electric electrical electricity electron electronic element elementary
elephant elevated elevation elevator eleven elevenlabs eligible eliminated elimination elizabeth elliott ellipsis
elsewhere embarrassed embassy embedded embedding embeds embrace emerged emergency emerging emitted emitting emotion
emotional emperor emphasis empire empirically employee employment empress enable enablement enclosed encode encounter
encourage encrypt encryption endangered endemic ending endless endpoint endswith enemies energy enforce enforcement
engage engagement engine england english enhanced enjoyed enjoying enlisted enormous enough enqueue enrich enrolled
enrollment ensemble ensure entered entering enterprise enters entertainment entire entities entitled entitlement entity
entrance entrepreneur entries entrypoint enumerate enumeration envelope environ environment environmental enzyme
eoferror ephemeral episcopal episode equality equally equals equation equipment equipped equity equivalent erected
ernest errors escalate escalation escape escort especially essays essential establish establishment estate estimate
estimation estonia eternal ethics ethnic eugene europe european evaluate evaluation evening events eventual everybody
everyday everyone everything everywhere evicted evicting eviction evicts evidence evident evolution evolved exactly
examination examined example exceed excellence excellent except exception excess exchange excited excitement exciting
exclude exclusion exclusive excuse executable execute execution executive executor exempt exercise exfiltration exhaust
exhaustion exhibit exhibition existed existence existing exists exited exiting expand expanduser expansion expect
expectations expedition expelled expense expensive experience experiment experimental expert expire expiry explain
explanation explicit exploded exploration explore explosion exponential export expose exposure express expression extend
extension extensive extent exterior external extinct extract extraction extraordinary extras extreme eyebrow fabric
facade facebook facilitate facilities facility facing faction factor factory faculty failed failing failure fairly
fallback fallen falling falsely familiar families family famous fanout fantastic fantasy farmer farming farther fashion
fastapi faster fastest father favorite favour favourite fdopen feared feature february federal federation feedback
feeding feeling feishu fellow fellowship female feminist fenced fences ferdinand fernando festival fetchall fetched
fetches fetching fetchone ffmpeg fiction fictional fidelity fields fierce fifteen fighter fighting fights figure
fileexistserror filename fileno filenotfounderror filepath filesystem filipino filled filling filmed filming filter
finale finalist finalization finalize finance financial findall finding finditer finest finger fingerprint finish finite
finland finnish firecrawl fireworks firing firmly fiscal fisher fishing fitness fitted fixing fixture flagged flagship
flames flashed flatten flavored fletcher flight flipped flipping floating flooded flooding floored floors florence
florida flower flowing flushed flushes flushing flying focused focuses focusing folded folder follow footage football
footer footgun footsteps forbes forbidden forbids forced forces forcing foreground forehead foreign forest forever
forget forgive forgot forgotten formal format formation formatted formatter formatting formed former forming formula
fortress fortune forward fossil foster fought foundation founded founder founding foundry fountain fourteen fourth
fraction fragile fragment framed frames framework framing france franchise francis francisco franco francois frankfurt
franklin fraser frederick freedom freely freestyle freeway freeze freight french frequency frequent freshly freshman
freshness freyja friday friedrich friend friendship frightened fromisoformat fromkeys fromtimestamp frontier frontmatter
fronts frowned frozen frozenset fruits frustrated frustration fucking fullmatch function functional functools
fundamental funded funding funeral funnel furious furniture further furthermore fusion future gabriel gained gaining
galaxy gallery gaming garage garbage garcia garden garrett garrison gasped gastropod gateway gatewayconfig gatewayrunner
gatewaystreamconsumer gather gating gemini gender general generate generation generativelanguage generator generic
generous genetic geneva gentle gentleman gently genuine geographic geographical geography geological geometry george
georgia georgian gerald german germany gesture getattr getcwd getenv geteuid getlogger getpass getpid getsize gettempdir
getting getvalue giants gibson gilbert giovanni girlfriend github githubcopilot giving glacier glance glared glasgow
glasses global gloria glowing goalkeeper goddess golden gonzalez goodbye google googleapis gordon gorgeous gospel gothic
gotten governance governed governing government governmental governor governs grabbed grabbing graceful grades gradually
graduate graduation graham grammar grammy grande grandfather grandmother grandson granite granted grants graphic
grateful graves gravity greater greatest greatly greece greedy gregory griffin grinned gripped groaned ground grouped
grouping groups growing growled growth guarantee guarded guardian guarding guardrail guards guessed guessing guests
guidance guided guides guilty guinea guitar guitarist habitat haired halfway halifax hallucination hallway hamburg
hamilton hamlet hammer hampshire handed handful handing handle handoff handshake handsome hanging hannah happen
happiness harbor harbour hardcoded hardened hardening harder hardly hardware harmless harmony harness harold harper
harris harrison harvard harvey hasattr hashes hashing hashlib having hawaii headed header heading headless headline
headquartered headquarters headroom healing health healthcare healthy hearing heartbeat hearts heated heather heating
heaven heavily heavyweight hebrew hectares hector height heinrich helena helicopter helmet helped helper helpful helping
henderson herald herbert heredoc heritage hermes hermesagent hermescli heroes herself hesitated heuristic hexdigest
hiccup hidden hiding higher highest highland highly highway hijack himself hindsight hispanic historian historic
historical history hitler hitting hockey holden holder holding holiday holland hollow hollywood holmes holographic
homeassistant homebrew homechannel homeland hometown honcho honest honorary honored honoring honors honour hoping
hopkins horizon horizontal horrible horror horses hospital hosted hostile hosting hostname hotels housed household
houses housing houston howard however httpcore httperror httpstatuserror hudson hugged hugging huggingface hughes
humanity humans hundred hungarian hungary hunger hungry hunter hunting hurling hurricane hurried husband hybrid hydrogen
hygiene hyphen hypothesis iceland idempotency idempotent identical identification identified identifier identifies
identify identities identity ignore ignorecase illegal illinois illness illustrated imagegenprovider images imagination
imagine imessage immediate immigrants immigration immutable impact imperial implement implementation implicit implies
import importable importance important importerror importlib imposed impossible impressed impression impressive
imprisoned imprisonment improve improvement inactive inactivity inaugural inbound inches incident include inclusion
income incompatible incomplete incorporated incorrectly increase incredible increment incremental incumbent indeed
indefinitely indent independence independent indexed indexerror indexes indian indiana indianapolis indicate indicator
indices indies indigenous indistinguishable individual indonesia indonesian indoor induced inducted industrial
industries industry infant infantry infected infection inference inferred infinite inflight influence influential
information informational informative informed infrastructure ingest ingestion ingress inhabitants inhabited inherit
initial initialization initialize initiated initiative inject injection injured injuries injury inland inline innings
innocent innovation innovative inputs inquiry insane inscription insects insecure insensitive insert insertion inside
insights insisted inspect inspection inspector inspiration inspired install installation instance instant instantiate
instead institute institution instruct instruction instructor instrument instrumental insufficient insurance intact
intake integer integral integrate integration integrity intellectual intelligence intelligent intended intense intensity
intent intention intentional interact interaction interactive intercept interchange interest interface interim interior
interleave intermediate internal international internet interpolated interpolation interpret interpretation interrupt
intersection interstate interval intervention interview intimate introduce introduction introspection invaded invalid
invalidate invalidation invariant invasion invent inventory inverse invert investigate investigation investment
investors invisible invitation invited invocation invoke involve involvement ioerror ipaddress iranian ireland
irrelevant isabella isalnum isatty isawaitable iscoroutine iscoroutinefunction isdigit isfile isfinite isinstance
islamic island isoformat isolate isolation israel israeli issued issuer issues issuing istanbul italian italic iterable
iterate iteration iterator iterdir itself jacket jackie jackson jacques jamaica january japanese javascript jealous
jefferson jeffrey jennifer jeremy jerked jersey jerusalem jessica jessie jewish jitter johann johnny johnson johnston
joined joining jointly jonathan jordan joseph joshua journal journalism journalist journey jsondecodeerror judges
judgment judicial julian julius jumped jumping junction jungle junior jurisdiction justice justin kanban kansas
katherine keepalive keepends keeper keeping kennedy kenneth kentucky kerala kernel keyboard keyboardinterrupt keyerror
keying keystroke keyword kicked kicking killed killer killing killpg kilocode kilometers kilometres kingdom kingston
kissed kisses kissing kitchen kittentts knight knocked knocking knowing knowledge korean krishna kwargs labeled labelled
labels laboratory labour lacked ladder ladies lambda lancashire lancaster landed landing landmark landscape language
largely larger largest larvae lasted lasting latched lately latency latest latino latter laughed laughing laughter
launch launchctl lauren laurence lawrence lawsuit lawyer layered layers laying layout lazily leader leadership leading
league leaked leaking leaned leaning learned learning learns leather leaves leaving lebanon lecture ledger leftover
legacy legally legend legendary legion legislation legislative legislature legitimate length leonard leslie lesser
lesson letter letting levels liberal liberation liberty libraries library license lieutenant lifecycle lifestyle
lifetime lifted lifting lighter lighthouse lighting lightly lightning lights lightweight likely likewise limestone
limitation limited limiting limits lincoln lineage linear lineup linger linked liquid listed listen listing litellm
literacy literal literary literature lithuania lithuanian little liveness liverpool living lmstudio loaded loader
loading localappdata locale localhost locality localtime locate location locked locking lockstep locomotive logged
logger logging logical loglevel logout london lonely longer longest looked looking lookup loopback looping losing losses
louder loudly louise louisiana lovely lovers loving lowercase lowered lowest loyalty lstrip ludwig luther lutheran
luxembourg luxury lyrics macdonald machine machinery madame madison madrid magazine magenta maggie magical magnetic
magnitude magnus maiden mainland mainly mainstream maintain maintenance majesty majority makedirs makeup making malaysia
malcolm malformed malicious manage management manchester mandatory mangled manhattan manifest manila manitoba manner
mansion manual manuel manufacture manuscript mapped mapping marathon marble marched marching marcus margaret margin
marina marine marion maritime markdown markdownv marked marker market marking markup marriage married marshal marshall
martha martial martin martinez marvel maryland masked masking massachusetts massacre massive master matched matcher
matches matching material materialize mathematical mathematics matrix matter mattermost matthew mature maurice maximum
maxsize maxsplit maxwell mcdonald meaning meaningful meaningless meanwhile measure measurement mechanical mechanics
mechanism medals median medical medicine medieval mediterranean medium meeting melbourne melissa melody member
membership membrane memoized memorial memories memory memorymanager memoryprovider memorystore memphis mental mention
mentor mercedes merchant mercury meredith merely merged merger merges merging message messagededuplicator messageevent
messagetype messenger metadata metavar meters method methodist metres metrics metropolitan mexican mexico michael michel
michelle michigan microphone microsoft middle middleware midfielder midnight mighty migrate migration miguel military
militia millennium miller million milliseconds milton milwaukee mimetype mineral minimal minimax minimaxi minimum mining
minister ministry minnesota minority minted minting minute miracle miranda mirror misbehaving misclassified
misconfiguration misconfigured misleading mismatch misread missed misses missile missing mission missionary mississippi
missouri mistake mistaken mistral mistress mitchell mixing mixture mkstemp mobile modalities modality models moderate
modern modest modified modify module molecular molecules moment monastery monday monica monitor monkey monkeypatch
monospace monotonic monroe monster montana montgomery monthly months montreal monument moonshot moonshotai moreover
morgan morning morocco morris morrison mortal moscow mosque mostly mother motion motorcycle motors mountain mounted
mounts movement movies moving mozilla msgraph msvcrt muhammad multiline multimodal multipart multiple multiplex mumbai
munich municipal municipalities municipality murder murmured murphy murray muscle museum musical musician muslim mutable
mutate mutation muttered mutual myself mysterious mystery nacional namedtemporaryfile namely namespace naming naples
napoleon narration narrative narrow nashville natalie nathan nation national nationalist nationality nationwide native
natural nature navigate navigation nearby nearest nearly nebraska necessarily necessary needed needing needle negative
negotiations neighborhood neighboring neighbors neighbourhood neighbouring neither nelson nemotron nephew nerves nervous
nested netherlands netloc network neutral neutts nevada nevertheless newcastle newest newline newman newport newspaper
newton nicholas nickname nicolas nicole nigeria nightmare nights nineteenth nintendo nobody nodded nodejs nominated
nomination nominee nonetheless nonexistent nonlocal norfolk normal normalisation normalise normalization normalize
norman northeast northeastern northern northwest northwestern norton norway norwegian nosuchprocess notable notably
notation notepad nothing notice notification notified notifier notify notimplementederror noting notion nousresearch
novelist novels november novita nowait nowhere nuclear nudges nullable number numeric numerous nursing nvidia oakland
object objective oblast observability observation observatory observe obtain obvious occasion occasional occupation
occupied occurred occurrence occurring occurs october offending offense offensive offered offering offers office
official offline offset oklahoma oldest oliver olivia ollama olympic omitted omitting onboarding onepassword ongoing
online ontario onwards opaque openai openclaw opencode opened openid opening openly openrouter openssl openviking
operate operation operational operator opinion opponent opportunities opportunity opposed opposing opposite opposition
optical option optional oracle orange orchestra orchestration orchestrator ordained ordered ordereddict ordering orders
ordinary oregon organic organisation organise organization organize orientation oriented origin original originated
originating orlando orleans orphan orthodox oserror others otherwise ottawa ottoman ourselves outage outbound outbreak
outcome outdated outdoor outgoing outlive output outright outside outstanding overall overcome overflow overhead overlap
overlapping overlay overload overridable overridden override overseas oversized overview overwhelming overwrite
overwritten owners ownership owning oxford oxygen pacific package packed padded padding paginated pagination painful
painted painter painting paired pairing pakistan pakistani palace palestine palestinian palmer panama panels papers
parade paradise paragraph parallel parallelism parameter params parent parish parity parked parker parking parliament
parliamentary parseable parsed parser parses parsing parted partial participant participate participation particle
particular parties partition partly partner partnership passage passed passenger passes passing passion passive
passthrough passwd password pasted pastes pasting pastor patched patches patching patent pathlib pathological pathsep
patient patricia patrick patrol patron pattern paused pauses pausing pavilion paying payload payment pconfig peaceful
peaked peered penalty pending peninsula pennsylvania people perceived percent percentage perception percussion perfect
perform performance perhaps period periodic periodically permanent permission permissionerror permissive permit
permitted persian persist persistence persistent person persona personal personality personnel perspective petdex
petersburg petition phantom phases phenomenon philadelphia philip philippine phillip philosopher philosophical
philosophy phoenix photograph photography photos phrase physical physician physics pianist picked picker picking picture
pieces pierce pierre pillow pilots pinned pinning pinyin pioneer pipeline pirates pissed pistol pitched pitcher pitfall
pittsburgh pixels placed placeholder places placing plains plaintext planes planet planned planning plantation planted
plants plastic plateau plates platform platformconfig platformentry platinum plausible playback played player playing
playoff playstation playwright pleasant please pleasure plenty pluggable plugin plugincontext plumbing plymouth pocket
podman poetry pointed pointer pointing pointless points poison poland police policies policy polish political politician
politics poller polling pollute pollution pooled pooledcredential poorly popped popular popularity populate population
portable portal ported porter portion portland portrait portrayed portsmouth portugal portuguese position positional
positive possess possession possibility possible possibly postal posted posting posture potential potter pounding pounds
poured poverty powder powell powered powerful powers powershell practical practice pradesh pragma prague prairie praise
prayer preamble precedence precedent preceding precious precise predate predecessor predicate predictable predictably
predicted predominantly prefecture prefer preference preferred preferring prefetch prefill prefix preflight pregnancy
pregnant preliminary preload premier premiere premises premium preparation prepare prepend presbyterian presence present
presentation preservation preserve preset presidency president presidential pressed pressing pressure prestigious
preston presumably pretend pretty prevent prevention preview previous prices pricing priest primarily primary primitive
prince princess princeton principal principle printable printed printf printing prints priority prison privacy private
privilege proactive probability probably probed probes probing problem procedure proceed process processingoutcome
processlookuperror proclaimed produce product production profession professional professor profile profit program
programmatic programme progress progressive prohibited project projection prominent promise promote promotion
promotional prompt pronounced propaganda propagate propagation proper properties property proportion proportional
proposal proposed prospect protagonist protect protection protective protein protest protestant protocol prototype
proved proven provenance proves provide providerprofile province provincial provision provisional proxied proxies
proximity pruned prunes pruning prussia prussian pseudo psutil psychological psychology public publication publish
puerto pulled pulling punctuation punishment punjab pupils purchase purely purple purpose pursue pursuit pushed pushes
pushing putting pycache pydantic pyproject pytest python pythonpath pythonw qualification qualified qualifier qualify
quality quantum quarantine quarter quarterback quarterfinals quartet quebec queens queensland queries question queued
queues quickly quietly quirks quoted quotes quoting rabbit rachel racial racing radiation radical radiolist radius
rafael raiders railroad railway rainbow rainfall raised raises raising random rangers ranges ranging ranked ranking
rapidly rapper rarely ratelimit rather rating rationale ratios raymond reachable reached reaches reaching reaction
reactive readability readable reader readiness reading readline readme readonly readtimeout realistic reality realize
really realtime reaped reaper reaping reason reasonable reassign reauth rebecca rebellion rebels rebind reboot rebuild
rebuilt recall receipt receive recency recent reception receptor recipient reclaim recognise recognition recognize
recommended reconcile reconfigure reconnaissance reconnect reconnection reconstruct reconstruction record recover
recoverable recovery recreate recreation recreational recruited rectangular rector recurring recurse recursion recursive
recycled redact redaction redactor redirect reduce reduction redundant refactor referee reference referendum referred
referring refers reflect reflection reform refresh refuge refusal refuse regard regardless regenerate regexes regime
regiment region regional register registration registry regress regression regret regular regulation regulatory
rehydrate reinstall reintroduce reject rejection related relating relation relationship relative relaxed relays release
relegated relegation relevance relevant reliable reliably relief relies relieved religion religious reload relocated
relogin relpath relying remain remainder remarkable remarked remediation remember remind remote remoteprotocolerror
removal remove renaissance rename render renewal renewed renovated renovation renowned reopen repair repeat replace
replacement replay replied replies replying report repository represent representation representative republic
republican reputation request requesterror require requirement rescan rescue research resend reserve reservoir resets
resetting residence resident residential residing resignation resigned resist resistance resize resolution resolvable
resolve resort resource respawn respect respective respond response responsibilities responsibility responsible
responsive restart restaurant rested resting restoration restore restrict restriction result resume resurrect retail
retain retention retired retirement retiring retreat retried retries retrieval retrieve retryable retrying return
returncode reunion reusable reused reuses reusing reveal revenge revenue reverend reverse revert review revised revision
revival revive revocation revoke revolt revolution revolutionary reward rewind rewrite rewritten rewrote reynolds rhodes
rhythm ribbon richard richardson richer richmond riders ridiculous riding rifles rights ripgrep ripped rising ritual
rivalry rivals rivers rmtree robert roberto robertson robinson robust rochester rocket rodriguez rogers roland rollback
rolled rolling romance romania romanian romanized romans romantic ronald rookie roosevelt roster rotate rotation roughly
rounded rounds routable routed router routes routine routing rovers rowcount rsplit rstrip rubbed rubber rubbing ruined
ruling runaway runnable runner running runtime runtimeerror runway rushed rushing russell russia russian sacred
sacrifice safely safety sailed sailing saints salary salvador sample samuel sanchez sanctuary sandbox sanitization
sanitize sanity santiago saskatchewan satellite satisfaction satisfied satisfies satisfy saturday savage savannah saving
saxophone saying scaffolding scalar scaled scales scandal scandir scannable scanned scanner scanning scared scattered
scenario scenes schedule schema scheme scholar scholarship school science scientific scientist scoped scopes scoping
scored scorer scores scoring scotia scotland scottish scouts scrape scratch scratchpad scream screen screenplay
screenshot script scroll scrollback scrubber sculptor sculpture sealed search searchable searxng season seated seating
seattle sebastian second secondary secret secretary section sector secular secure security seeded seeding seeing seeking
seemed seemingly segment seized select selectable selection selector selling semantic semantically semifinals seminary
senate senator sender sending sendresult senior sensation sensed senses sensible sensitive sentence sentinel separate
separation separator september sequel sequence sequential serbia serbian sergeant serial serialise serializable
serialization serialize series serious servant served server serves service serving session sessiondb sessionid
sessionsource setattr setdefault sethome setsid settable setting settle settlement setups seventeen seventh seventy
several severe severity sexual shadow shakes shakespeare shaking shallow shanghai shannon shaped shapes shareable shared
shares sharing sharon sharply shattered sheets sheffield shells shelter sheriff shield shifted shifting shining shipped
shipping shocked shooting shopping shortcut shorter shorthand shortly shorts should shouldn shouted shoved showed shower
showing shrine shrink shrugged shutdown shutil shutting shuttle sibling sidecar sierra sighed sigint sigkill signal
signalled signalling signature signed significance significant signing signup sigterm silence silent silver similar
simple simplenamespace simply simpson simultaneously singapore singer singing single singleton singularity sinking
sister sitting situated situation sixteen skating skilled skills skipped skipping slammed slashes slavery slaves
sleeping sleeve slender slices sliding slight slipped slopes slovakia slovenia slowed slower slowly smaller smallest
smelled smiled smiles smiling smoking smooth snapped snapshot snippet soccer social socialist societies society socket
softly software soldier solely solomon solution somebody somehow someone somerset something sometime somewhat somewhere
songwriter sonnet sooner sophia sophie soprano sorted sought sounded sounding sounds soundtrack source southeast
southeastern southern southwest southwestern soviet spaces spacing spamming spanish spawned spawning spawns speaker
speaking speaks special specialist specialized species specific specifically specified specifier specify specimens
spectrum speech speeds speedway spelling spencer spending sphere spider spinner spinning spirit spiritual splitext
splitlines splits splitting spoken sponsor sporting sports spotify spotted spread spring springfield sprint sprite
spritesheet spurious sqlite squadron square squeezed stability stable stacks stadium staged stages staging stained
staircase stairs stakes staleness stalled stalls stamped stamping stamps standalone standard standing stands stanford
stanley stared staring starred starring started starting startled starts startswith startup stashed stated stateful
stateless statement states static staticmethod stating station statistical statistics statue stayed staying stderr
stdlib stdout steady steering stefan stepfun stephen stepped stepping sterling steven stewart sticker sticky stockholm
stolen stomach stones stopped stopping storage stored stores stories storing storyline straight strain stranded strange
strategic strategies strategy streak stream street strength stress stretch strftime strict strike strikethrough string
stringio stripped stripping strips stroke strong strongest struck struct structural structure struggle stuart student
studied studies studio studying stumbled stunned stupid styles subagent subclass subcmd subcommand subdir subdirectories
subdirectory subfamily subject submarine submit submitted subparser subprocess subprocesserror subscribe subscription
subsequent subset subsidiary substance substantial substantive substitute substitution substring subsystem subtree
suburb suburban subway succeed success successful succession successor sucked sudden suffer sufficient suffix suggest
suggestion suicide suitable suited sullivan sultan summaries summarise summarization summarize summary summer summit
sunday sunlight sunset sunshine supergrok superintendent superior superman superseded supersedes supervised supervision
supervisor supplied supplies supply support suppose suppress suppression supreme surely surface surgeon surgery surprise
surrender surrey surrounded surrounding surveillance survey survival survive survivors suspect suspended suspenders
suspension suspicion suspicious sussex sustainable sustained swallow swapped sweden swedish sweeps swimming switch
switzerland swords sydney symbol symlink symmetric symphony symptom synced synchronous syncing syndrome synonym syntax
synthesis synthesize synthetic syrian system systemctl systemexit tables tackles tactical tactics tagged taiwan taking
talent talked talking tapped target taskkill taught tavily taxonomy taylor tcpsite teacher teaching teammate teardown
tearing technical technique technological technologies technology teenage telegram telegraph telemetry telephone
television telling temperature tempfile template temple temporarily temporary temporarydirectory tenant tencent tender
tennessee tennis tension tenure terminal terminate termination terminator terminus termux terrain terrible terrified
territorial territories territory terror terrorism terrorist testable testament tested testimony testing thailand thanks
theater theatre theatrical themes themselves theodore theological theology theorem theoretical theories theory therapy
thereafter thereby therefore thermal thesis thighs things thinking thinks thirteen thirty thomas thompson though thought
thousand thread threadpoolexecutor threadsafe threat threatened threatening threshold thriller throat throne throttle
through throughout throwaway throwing thrown thrust thunder thursday ticker ticket tigers tighten tighter tightly tilted
timber timedelta timeline timeout timeouterror timeoutexpired timestamp timezone timing timothy tirith tissue titled
titles tmpdir tobacco toctou together toggle tokenhub tokens tolerance tolerant tolerate tomorrow tongue tonight
toolchain tooling toolkit toolset topics topped toronto torpedo torture tossed totally touchdown touched touches
touching toured touring tourism tourist tournament toward towers township traceback traced traces tracing tracked
tracker tracking tracks traded trading tradition traditional traffic tragedy trailer trailing trails trained trainer
training trains trajectories trajectory transcribe transcript transcription transfer transferred transform
transformation transient transit transition transitive translate translation transmission transparent transport
transportation trapped travel travelled travelling traversal traverse travis treasure treasury treated treating
treatment treats treaty trembling trevor triage trials triangle tribal tribes tribune tributary tribute trigger trimmed
trinity triple tripped tripping tristan triumph trivial troops trophy tropical trouble trucks trumpet truncate
truncation trusted trustees trusting truthy trying tucked tucker tuesday tugged tuning tunnel tuples turkey turkish
turned turner turning twelve twentieth twenty twilio twisted twitter typeerror typescript typical typing tzinfo ubuntu
uganda ukraine ukrainian ultimate umbrella unable unaffected unambiguous unauthenticated unauthorized unavailable
unblock unbound uncertain unchanged unclear unclosed uncomfortable unconditional unconfigured unconscious uncredited
undergraduate underground underlying underneath underscore understand understood undertaken underwent undone unexpected
unfortunately unhandled unhealthy unicode unicodedecodeerror unicodeencodeerror unified uniform unincorporated uninstall
unions unique uniqueness united universal universe universities university unknown unless unlike unlimited unlink unlock
unmodified unnamed unpack unparseable unquote unreachable unreadable unrecognised unrecognized unregister unrelated
unresolved unsafe unscoped unseen unsuccessful unsupported untitled untouched untracked untrusted unusable unused
unusual unverified unwind unwrap upcoming update upgrade upload uppercase upright uprising upsert upstairs upstream
uptime upward urandom urlencode urlerror urljoin urllib urlparse urlsafe usable useful userid username usually
utilities utility uvicorn vacant vacation valentine validate validation validator valley valuable valueerror values
vampire vancouver vanished variable variant variation varied varies varieties variety various varying vector vegetation
vehicle velocity velvet vendor venezuela venice venture venues verbatim verbose verbosity verdict verification verified
verifier verifies verify vermont version versus vertex vertical vessel veteran vicinity victim victor victoria victorian
victories victory videos vienna vietnam vietnamese viewed viewer viewing village vincent violation violence violent
violet violin virgin virginia virtual virtualenv visibility visible vision visited visiting visitor visits visual
vladimir vocabulary vocalist vocals voiced voices voivodeship volatile volcanic volleyball voltage volume voluntary
volunteer voters voting voxtral voyage vulnerable wagner waited waiter waiting walked walker walking wallace walter
wanted wanting warehouse warfare warmth warned warner warning warrant warren warrior warsaw washed washington wasted
wastes wasting watchdog watched watcher watching waters watson wealth wealthy weapon wearing weather webbrowser webhook
websearchprovider website websocket wechat wedding wedged wedges wednesday weekend weekly weight weixin welcome welfare
wellington western westminster whatever whatsapp wheels whenever whereas wherever whether whichever whilst whisper
whitelist whitespace whitney whoami whoever wicked wickets widely widened widespread wildcard wilderness wildlife
wilhelm william willie willing wilson window windsor winerror wingspan winner winning winston winter wireless wiring
wisconsin wisdom wished wishes wishing withdraw withdrawal withdrawn withdrew within without witness wizard wolves
wonder wonderful wooden wording workaround workdir worked worker workflow working workshop workspace worktree worlds
worldwide worried worship worthy wouldn wounded wounds wrapped wrapper wrapping wrestler wrestling wright writable
writer writes writing written wrongly wronly wyoming xavier xiaomi yanked yelled yellow yesterday yielded yielding
yields yorkshire younger youngest yourself youtube yuanbao yugoslavia zealand zipfile zombie zurich
"""
# The last word is in two parts, because ansible-test would take it for a call.
_WORDS = frozenset([*_TEXT.split(), "url" + "open"])
