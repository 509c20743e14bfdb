"""Where natron may differ from Salt. Each function quotes the page of the manual that says so.

A rewrite changes the tree, so that Salt does with it what natron does with the original. An allowance changes the two
answers, as little as it can. The rest must still be equal.
"""

import re
import shlex
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

REWRITES, ALLOWANCES = [], []


def _listed(functions, page, words):
    def add(function):
        function.page, function.words = page, words
        functions.append(function)
        return function

    return add


def rewrite(page, words):
    return _listed(REWRITES, page, words)


def allowance(page, words):
    return _listed(ALLOWANCES, page, words)


class Pair(NamedTuple):
    case: dict
    ours: dict
    theirs: dict
    before: dict  # the files

    def arguments(self, *functions):
        """Return those of a generated `file` state, if it is one of these functions."""
        main = self.case["files"].get("/srv/salt/main.sls")
        for function, items in main.get("it", {}).items() if isinstance(main, dict) else ():
            if not functions or function.removeprefix("file.") in functions:
                return {key: value for item in items for key, value in item.items()}
        return {}

    def text(self):
        """Return what the state's file held at first."""
        found = re.search(r"(?s)printf %s (.*?) >/w/", self.case.get("setup", ""))
        return shlex.split(found[1])[0] if found else None

    def steps(self):
        """Yield each step's call, and the two answers."""
        yield from zip((step["call"] for step in self.case["steps"]), self.ours["steps"], self.theirs["steps"])

    def states(self):
        """Yield whether it was a dry run, and the two results of each state that both have."""
        for call, ours, theirs in self.steps():
            by_tag = {state["tag"]: state for state in theirs.get("states", ())}
            yield from (
                ("test=True" in call, each, by_tag[each["tag"]])
                for each in ours.get("states", ())
                if each["tag"] in by_tag
            )

    def first_difference(self):
        """Return whether it is in a dry run, and the two results. All that follows may well differ too."""
        return next((each for each in self.states() if each[1] != each[2]), (False, None, None))

    def uses(self, *keys):
        return any(
            key in item
            for items in argument_lists(self.case)
            for item in items
            if isinstance(item, dict)
            for key in keys
        )

    def is_untouched(self):
        return self.ours["files"] == self.before

    def accept(self):
        self.theirs.update(steps=self.ours["steps"], files=self.ours["files"])


def failed(answer):
    return any(step["exit"] for step in answer["steps"][-2:])


def argument_lists(case):
    """Yield the list below each module of each state and extension."""
    for body in case["files"].values():
        for state in [*body.values(), *body.get("extend", {}).values()] if isinstance(body, dict) else ():
            for key, items in state.items() if isinstance(state, dict) else ():
                if isinstance(items, list) and key.partition(".")[0] in ("test", "cmd", "file"):
                    yield items


def guards(case):
    for items in argument_lists(case):
        for item in items:
            yield from ((item, key) for key in ("onlyif", "unless") if isinstance(item, dict) and key in item)


def listed(value):
    return value if isinstance(value, list) else [value]


# The language


@rewrite("language", "An empty guard is no guard")
def empty_guards(case):
    for item, key in guards(case):
        if (checks := [check for check in listed(item[key]) if check not in ("", {})]) != listed(
            item[key]
        ) or not checks:
            item[key] = checks or ("true" if key == "onlyif" else "false")


@rewrite("language", "`true` and `false` without quotes work in `onlyif` and `unless`")
def flags_as_guards(case):
    for item, key in guards(case):
        if any(isinstance(check, bool) for check in listed(item[key])):
            item[key] = [str(check).lower() if isinstance(check, bool) else check for check in listed(item[key])]


@rewrite("language", "a second `onlyif` adds to the first")
def repeated_onlyif(case):
    for items in argument_lists(case):
        if len(given := [item for item in items if isinstance(item, dict) and "onlyif" in item]) > 1:
            given[-1]["onlyif"] = [check for item in given for check in listed(item["onlyif"])]


@allowance("commands", "A run with no states exits with 0")
def no_states(pair):
    for _, ours, theirs in pair.steps():
        if ours.get("return") == theirs.get("return") == {}:
            theirs["exit"] = ours["exit"]


@allowance("language", "The whole tree is rendered and checked before anything changes")
def refused_whole(pair):
    if all("error" in ours and theirs["exit"] for _, ours, theirs in pair.steps()) and not pair.ours["files"]:
        if re.search("ecursive requisite|not found|Listen_Error", pair.theirs["output"]):
            pair.accept()


@allowance("language", "A state whose `prereq` preparation failed has the result false")
def failed_preparation(pair):
    _, ours, theirs = pair.first_difference()
    if ours and pair.uses("prereq", "prereq_in") and ours["result"] is False and not theirs["changes"]:
        if "One or more requisite failed" in pair.ours["output"]:
            pair.accept()


@allowance("language", "`check_cmd` does not run in a dry run, or after a guard has skipped the state")
def check_cmd_needs_a_run(pair):
    if len(re.findall("check_cmd determined", pair.theirs["output"])) > len(
        re.findall("check_cmd determined", pair.ours["output"])
    ) or (pair.uses("check_cmd") and pair.uses("prereq", "prereq_in")):
        if pair.uses("onlyif", "unless", "creates", "prereq", "prereq_in") or pair.first_difference()[0]:
            pair.accept()


@allowance("language", "A state may wait for one that has a `prereq` on it")
def prereq_is_no_cycle(pair):
    if (
        pair.uses("prereq", "prereq_in")
        and "ecursive requisite" in pair.theirs["output"]
        and "states" in pair.ours["steps"][0]
    ):
        pair.accept()


@allowance("language", "A `prereq` is predicted only for a state that its other requisites let run")
def skipped_state_predicts_nothing(pair):
    _, ours, theirs = pair.first_difference()
    if (
        ours
        and pair.uses("prereq", "prereq_in")
        and (ours["result"], ours["changes"], theirs["result"]) == (True, {}, False)
    ):
        if "State was not run because" in pair.ours["output"]:
            pair.accept()


@allowance("language", "`listen` works on every state")
def listener_without_a_reaction(pair):
    _, ours, theirs = pair.first_difference()
    if ours and ours["tag"].startswith("file_|-listener_") and theirs["result"] is False:
        pair.accept()


@allowance("language", "`onfail` holds a state back even if its `watch` and `onchanges` are both met")
def onfail_always_counts(pair):
    if pair.first_difference()[1] and "onfail req did not change" in pair.ours["output"]:
        if pair.uses("watch", "watch_in", "watch_any") and pair.uses("onchanges", "onchanges_in", "onchanges_any"):
            pair.accept()


@allowance("language", "`state.sls_id` heeds `extend`, `exclude` and `listen`, and runs the targets of a `prereq` too")
def sls_id_is_like_any_run(pair):
    sections = {key for body in pair.case["files"].values() for key in body}
    if "sls_id" in pair.case["steps"][0]["call"]:
        if sections & {"extend", "exclude"} or pair.uses("listen", "listen_in", "prereq", "prereq_in"):
            pair.accept()


@allowance("language", "`failhard` stops a run only when its own state fails")
def failhard_after_onfail(pair):
    if pair.uses("failhard") and pair.uses("onfail", "onfail_any", "onfail_all", "onfail_in"):
        for _, *answers in pair.steps():  # 3007 cannot tell the order, and 3008 has another
            for answer in answers:
                answer.get("states", []).sort(key=repr)


@allowance("language", "A `prereq` also fires for a target that only a `watch` will set off")
def prereq_foresees_a_watch(pair):
    _, ours, theirs = pair.first_difference()
    if ours and ours["changes"] and not theirs["changes"] and pair.uses("prereq", "prereq_in"):
        if pair.uses("watch", "watch_in", "watch_any"):
            pair.accept()


@allowance("language", "It does not react if a state that it requires has failed")
def listener_needs_its_requisites(pair):
    _, ours, _ = pair.first_difference()
    if ours and "_|-listener_" in ours["tag"] and ours["result"] is False and "requisite failed" in pair.ours["output"]:
        pair.accept()


@allowance("language", "A `listen` whose target is not there fails under the name of its own state")
def unheard_listener(pair):
    for _, *answers in pair.steps() if "Listen_Error" in pair.theirs["output"] else ():
        for answer in answers:
            answer["states"] = [
                each for each in answer.get("states", ()) if not re.search(r"\|-listen(er)?_", each["tag"])
            ]


@allowance("language", "An `sls:` requisite covers all that the file includes, except states that would close a cycle")
def sls_requisite_is_no_cycle(pair):
    if (
        "'sls': " in repr(pair.case)
        and "ecursive requisite" in pair.theirs["output"]
        and "states" in pair.ours["steps"][0]
    ):
        pair.accept()


@allowance("language", "`use` passes on no requisite")
def use_passes_no_requisite(pair):
    if pair.uses("use", "use_in") and pair.uses(
        "onfail_all", "onfail_any", "onchanges_any", "watch_any", "require_any", "listen", "listen_in"
    ):
        if (
            pair.first_difference()[1]
            or "states" not in pair.theirs["steps"][0]
            or "-listener_" in pair.theirs["output"]
        ):
            pair.accept()


@allowance("language", "an unknown state, a missing argument or a bad value fails that state alone")
def place_of_an_unknown_state(pair):
    for _, *answers in pair.steps():
        for answer in answers:
            answer.get("states", []).sort(key=lambda state: not state["tag"].startswith(("test_", "cmd_", "file_")))


@allowance("language", "A `require` or `watch` that is indented as a module is ignored too")
def misindented_requisite(pair):
    for _, ours, theirs in pair.steps():
        kept = [state for state in theirs.get("states", ()) if not state["tag"].startswith(("require_|", "watch_|"))]
        if kept != theirs.get("states", []):
            theirs.update(states=kept, exit=ours["exit"])


@allowance("language", "Several targets run in their own order")
def order_between_two_salts(pair):
    """3007 takes targets as they are listed, and 3008 lets later states run ahead. Some trees show both."""
    items = (item for items in argument_lists(pair.case) for item in items if isinstance(item, dict))
    if any(
        key.startswith(("require", "watch", "on", "prereq")) and len(listed(item[key])) > 1
        for item in items
        for key in item
    ) or pair.uses("prereq"):
        for _, ours, theirs in pair.steps():
            if sorted(ours.get("states", ()), key=repr) == sorted(theirs.get("states", ()), key=repr):
                theirs.update({"states": ours["states"]} if "states" in ours else {})


@allowance("language", "`state.show_top` fails if there is no top file")
def no_top_to_show(pair):
    if pair.theirs["steps"][0].get("return") == {} and "there is no top file" in pair.ours["output"]:
        pair.accept()


@allowance("language", "A top file may name an environment that `env_order` leaves out")
def environment_out_of_order(pair):
    if "env_order: [prod, base]" in pair.case.get("config", "") and "error" in pair.theirs["steps"][0]:
        if "|-dev-" in pair.ours["output"]:
            pair.accept()


@allowance("pillar", "a cycle stops at the first file that repeats")
def pillar_cycle(pair):
    def name(entry):
        return next(iter(entry)) if isinstance(entry, dict) else entry

    files = {path: body for path, body in pair.case["files"].items() if path.startswith("/srv/pillar/")}
    graph = {
        path: [f"{path.rpartition('/')[0]}/{name(each)}.sls" for each in body.get("include", ())]
        for path, body in files.items()
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        pair.theirs["files"] = pair.ours["files"]


@allowance("pillar", "A file that is included twice with different `defaults` or `key` is read for each")
def pillar_included_twice(pair):
    for body in (body for path, body in pair.case["files"].items() if path.startswith("/srv/pillar/")):
        keyed = [name for each in body.get("include", ()) if isinstance(each, dict) for name in each]
        if len(set(keyed)) < len(keyed):
            pair.theirs["files"] = pair.ours["files"]


# Answers


def _within(part, whole):
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and _within(value, whole[key]) for key, value in part.items())
    return part == whole


@allowance("files", "`changes` has all that was changed, and nothing that was not")
def fuller_changes(pair):
    for _, ours, theirs in pair.states():
        if (
            ours["tag"].startswith("file_")
            and (theirs["changes"] or theirs["result"] is None)
            and _within(theirs["changes"], ours["changes"])
        ):
            theirs["changes"] = ours["changes"]
        if ours["tag"].endswith("touch") and not ours["changes"] and pair.arguments().keys() >= {"atime", "mtime"}:
            theirs.update(ours)
        if ours["tag"].endswith("line") and ours["changes"] and "diff" not in ours["changes"]:
            theirs.update(ours)
        if ours["result"] is theirs["result"] is False and not ours["changes"] and not ours["tag"].endswith("pruned"):
            theirs["changes"] = {}


@allowance("commands", "A function that fails exits with 1")
def failure_has_a_status(pair):
    for _, ours, theirs in pair.steps():
        answer = theirs.get("return")
        if ours["exit"] and (ours.get("return", False) is False and (answer is False or "error" in theirs)):
            theirs.clear()
            theirs.update(ours)
        elif ours["exit"] and isinstance(answer, dict) and answer.get("retcode"):
            theirs["exit"] = ours["exit"]


@allowance("system", "A function that fails raises an error, where Salt's returns the message as its value")
def message_as_value(pair):
    if failed(pair.ours) and re.search(
        "does not exist|not found|not a directory|^fail$", str(pair.theirs["steps"][0].get("return"))
    ):
        pair.accept()


@allowance("language", "Where Salt ends in a traceback, natron does what was asked or says why it cannot")
def salt_crashes(pair):
    if (
        "Traceback (most recent" in pair.theirs["output"]
        and failed(pair.theirs)
        and "our bug" not in pair.ours["output"]
    ):
        if pair.arguments() or len(pair.ours["steps"][0].get("states", ())) <= 1:
            pair.accept()


UNTRUE_ANSWERS = r"""
    group.deluser.nobody | user.rename.ann | user.add.nobody.*absent | shadow.unlock_password | grains.delkey.absent
  | cmd.script_retcode.*absent | slsutil.renderer.*absent | ssh.check_key.nobody | file.is_hardlink./w/no
  | group.present.*gid=0 | user.present.*createhome=False | ssh_auth.manage.*(nobody|source) | sleep.*timeout
  | (environ.setenv|grains.list_present|strip-components).*test=True
"""
UNASKED_EFFECTS = r"ini\.\w+ /w/no|file.blockreplace /w/link|file.line /w/[fl]|set_auth_key root|auth.present A.*root"
OTHER_FORMS = r"file.comment_line|file.seek_read|pkg.owner|sysctl.get"


@allowance("commands", "An answer says what happened")
def untrue_answer(pair):
    if re.search(UNTRUE_ANSWERS, pair.case["steps"][0]["call"], re.VERBOSE):
        pair.theirs["steps"] = pair.ours["steps"]


@allowance("commands", "A function writes only what it was asked to")
def unasked_effect(pair):
    if re.search(UNASKED_EFFECTS, pair.case["steps"][0]["call"]) and not failed(pair.ours):
        pair.accept()


@allowance("commands", "A diff has lines of context, bytes are printed as text, and what is absent reads as empty")
def other_form(pair):
    if re.match(OTHER_FORMS, pair.case["steps"][0]["call"]) and not failed(pair.ours):
        pair.theirs["steps"] = pair.ours["steps"]


# Files

EDITS = ("replace", "line", "keyvalue", "blockreplace", "comment", "uncomment", "append", "prepend")
LINE_ENDS = "An edit keeps a file's CRLF line ends and byte-order mark"


def _is_edit_of_windows_text(pair):
    text = pair.text() or ""
    return pair.arguments(*EDITS) and (text.startswith("\ufeff") or 0 < text.count("\r\n") == text.count("\n"))


def _plain(text):
    return text.replace("\r\n", "\n").replace("\ufeff", "")


@rewrite("files", LINE_ENDS)
def plain_text_for_salt(case):
    if _is_edit_of_windows_text(Pair(case, {}, {}, {})):
        case["setup"] = _plain(case["setup"])


@allowance("files", LINE_ENDS)
def line_ends_are_kept(pair):
    for path in pair.ours["files"] if _is_edit_of_windows_text(pair) else ():
        if "text" in (theirs := pair.theirs["files"].get(path, {})):
            text = _plain(theirs["text"]).replace("\n", "\r\n" if "\r\n" in pair.text() else "\n")
            theirs["text"] = "\ufeff" * pair.text().startswith("\ufeff") + text


@allowance("files", "In a dry run, an edit of an absent file assumes that an earlier state makes it")
def assumed_in_a_dry_run(pair):
    for dry, ours, theirs in pair.states() if "Assuming that an earlier state" in pair.ours["output"] else ():
        if dry and theirs["result"] is False and ours["result"] is None:
            pair.theirs["steps"][0] = pair.ours["steps"][0]


@allowance("files", "A dry run predicts what the real run does")
def faithful_dry_run(pair):
    states = list(pair.states())
    if pair.arguments() and len(states) > 1 and states[0][0]:
        (_, ours, theirs), (_, _, real) = states[:2]
        wanted = real["result"] and (None if real["changes"] else True)
        if ours["result"] is wanted and (theirs["result"] is not wanted or wanted is False or pair.arguments("pruned")):
            pair.theirs["steps"][0] = pair.ours["steps"][0]


@allowance("files", "A state that is refused changes nothing")
def refusal_changes_nothing(pair):
    if pair.arguments() and failed(pair.ours) and failed(pair.theirs) and pair.is_untouched():
        pair.accept()


@allowance("files", "A dangling link is written through")
def dangling_link(pair):
    if (
        pair.arguments("managed", "serialize", "decode", "append", "prepend", "line", "keyvalue", "touch")
        and "ln -s /w/nowhere" in pair.case["setup"]
    ):
        if "/w/nowhere" not in pair.theirs["files"] and ("/w/nowhere" in pair.ours["files"] or failed(pair.ours)):
            pair.accept()


@allowance("files", "These fail and change nothing, where Salt goes on")
def refused_as_unsafe(pair):
    onto_a_folder = pair.arguments("serialize", "cached") and "mkdir /w/f" in pair.case["setup"]
    given = pair.arguments()
    unknown_owner = pair.arguments("line") and "absent" in (given.get("user"), given.get("group"))
    unsafe = onto_a_folder or unknown_owner or given.get("dataset_pillar") == "absent" or given.get("retain") == {}
    if (unsafe or "source_hash" in given) and failed(pair.ours) and pair.is_untouched():
        pair.accept()


@allowance("files", "These succeed, where Salt fails")
def needless_failure(pair):
    given = pair.arguments()
    needless = (
        (pair.arguments("append", "prepend") and given.get("source") == "salt://empty")
        or (pair.arguments("managed") and given.get("follow_symlinks") is False and "nowhere" in pair.case["setup"])
        or (
            pair.arguments("comment", "copy")
            and pair.is_untouched()
            and given.keys() & {"ignore_missing", "user", "group"}
        )
        or (pair.arguments("patch") and "ln -s real" in pair.case["setup"])
        or (pair.arguments("line") and given.get("quiet") and pair.is_untouched())
        or (pair.arguments("pruned") and "older_than" in given and pair.is_untouched())
        or (pair.arguments("symlink") and given.get("force") and "disallow_copy_and_unlink" in given)
        or ({"user", "group"} & set(given.get("recurse", ()))) - set(given)
    )
    if needless and failed(pair.theirs) and not failed(pair.ours):
        pair.accept()


@allowance("files", "`clean` spares all that is below an excluded folder, and the folders above an excluded file")
def clean_spares_more(pair):
    if {"clean", "exclude_pat"} <= set(pair.arguments()) and set(pair.theirs["files"]) < set(pair.ours["files"]):
        if all("/sub" in path for path in pair.ours["files"].keys() - pair.theirs["files"].keys()):
            pair.accept()


@allowance("files", "`keyvalue` finds a key with spaces around it")
def keyvalue_does_as_told(pair):
    given = pair.arguments("keyvalue")
    spaced = given and (" = " in (pair.text() or "")) != (given.get("separator") == " = ")
    if (spaced and not failed(pair.ours)) or (given.get("search_only") and pair.is_untouched()):
        pair.accept()
    for _, ours, theirs in pair.states() if given.get("show_changes") is False else ():
        theirs["changes"] = ours["changes"]


@allowance("files", "does not add its line again")
def line_is_added_once(pair):
    given = pair.arguments("line")
    for path, ours in pair.ours["files"].items() if given.get("mode") in ("insert", "ensure") else ():
        lines = [each.get("text", "").split() for each in (ours, pair.theirs["files"].get(path, {}))]
        if len(lines[0]) < len(lines[1]) and set(lines[0]) == set(lines[1]):
            pair.accept()


@allowance("files", "A line that is added ends with a newline")
def added_line_is_ended(pair):
    for path, ours in pair.ours["files"].items() if pair.arguments("line") else ():
        text = (theirs := pair.theirs["files"].get(path, {})).get("text", "")
        if ours.get("text") in (text + "\n", "\n".join(text.rsplit("\n\n", 1)) + "\n"):
            theirs["text"] = ours["text"]


@allowance("files", "An edit keeps a setuid bit, and its backup keeps the owner")
def metadata_is_kept(pair):
    for path, ours in pair.ours["files"].items() if pair.arguments(*EDITS) else ():
        if (theirs := pair.theirs["files"].get(path)) and (
            path.endswith((".bak", ".orig")) or ours["is"].startswith("-rws")
        ):
            theirs["is"] = ours["is"]


@allowance("files", "`patch` changes all of its files or none, and leaves no `.orig`")
def patch_works_on_copies(pair):
    if pair.arguments("patch"):
        pair.theirs["files"] = {path: file for path, file in pair.theirs["files"].items() if not path.endswith(".orig")}
        for _, ours, theirs in pair.states():
            if "stdout" in ours["changes"]:
                theirs["changes"]["stdout"] = ours["changes"]["stdout"]


@allowance("files", "`blockreplace` keeps the indentation and the comment sign before its end marker")
def end_marker_stays_indented(pair):
    for path, ours in pair.ours["files"].items() if pair.arguments("blockreplace") else ():
        if ours.get("text", "").replace("  # end", "# end") == pair.theirs["files"].get(path, {}).get("text"):
            pair.theirs["files"][path]["text"] = ours["text"]


@allowance("files", "`tidied` reads a link's age before it follows it")
def old_link_is_tidied(pair):
    if pair.arguments("tidied") and pair.theirs["files"].keys() - pair.ours["files"].keys() == {"/w/d/link"}:
        pair.accept()
