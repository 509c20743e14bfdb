"""The postgres states and functions, with Debian's server."""

import subprocess
from glob import glob
from pathlib import Path

import pytest

from natron.errors import Error

pytestmark = pytest.mark.bed("with-packages", "postgresql", "--")

ODD = "o'd\"d \\ :x; é"


@pytest.fixture(scope="module")
def version():
    number = Path(glob("/usr/lib/postgresql/*")[0]).name
    subprocess.run(["pg_createcluster", number, "main"], capture_output=True)
    subprocess.run(["pg_ctlcluster", number, "main", "start", "--", "-o", "-F"], check=True)
    return number


def test_a_server_that_is_not_running_is_assumed_in_a_dry_run(box):
    state = {"name": "shop", "db_port": 5999}
    assert box.state("postgres_database.present", test=True, **state)["result"] is None
    outcome = box.state("postgres_database.present", **state)
    assert (outcome["result"], "5999" in outcome["comment"]) == (False, True)


def test_a_role_logs_in_with_its_password(box, version):
    box.converges("postgres_group.present", name="readers")
    role = {"name": ODD, "groups": "readers", "createdb": True, "valid_until": "2099-01-01"}
    box.converges("postgres_user.present", password=ODD + "1", **role)
    login = {"user": ODD, "host": "127.0.0.1"}
    assert box.call("postgres.psql_query", "select 1 as n;", password=ODD + "1", **login) == [{"n": "1"}]
    assert box.converges("postgres_user.present", password="orchid", **role)["changes"] == {ODD: {"password": True}}
    with pytest.raises(Error, match="authentication failed"):
        box.call("postgres.version", password=ODD + "1", **login)
    box.converges("postgres_user.present", password="orchid", encrypted="md5", **role)
    box.converges("postgres_user.present", password=False, **role)
    found = box.call("postgres.role_get", ODD, return_password=True)
    assert (found["groups"], found["can login"], found["password"]) == (["readers"], True, None)
    box.converges("postgres_privileges.absent", name=ODD, object_name="readers", object_type="group")
    box.converges("postgres_user.absent", name=ODD)


def test_a_database_and_what_is_in_it(box, version):
    database = "host=elsewhere " + ODD
    inside = {"maintenance_db": database}
    box.call("postgres.user_create", "kim")
    box.converges("postgres_database.present", name=database, encoding="utf-8", template="template0")
    assert "cannot be changed" in box.state("postgres_database.present", name=database, encoding="latin1")["comment"]
    box.converges("postgres_schema.present", name=ODD, dbname=database)
    box.converges("postgres_extension.present", name="hstore", ext_version=1.7, **inside)
    box.converges("postgres_extension.present", name="hstore", ext_version=1.8, schema=ODD, **inside)
    sql = "create table a (id serial); create table b (); create function f(int) returns int return 1"
    with pytest.raises(Error, match="read-only"):
        box.call("postgres.psql_query", sql, **inside)
    box.call("postgres.psql_query", sql, write=True, **inside)
    with pytest.raises(Exception, match="syntax error"):
        box.call("postgres.psql_query", "select 1 \\echo psql", **inside)
    for name, kind in (("ALL", "table"), ("a_id_seq", "sequence"), ("f(int)", "function"), (database, "database")):
        subject = {"name": "kim", "object_name": name, "object_type": kind, **inside}
        box.converges("postgres_privileges.present", privileges=["ALL"], **subject)
        box.converges("postgres_privileges.present", privileges=["ALL"], grant_option=True, **subject)
        box.converges("postgres_privileges.absent", **subject)
    box.call("postgres.privileges_grant", "kim", "a", "table", "select,insert", **inside)
    assert box.call("postgres.privileges_list", "a", "table", **inside)["kim"] == {"SELECT": False, "INSERT": False}
    box.converges("postgres_database.present", name=database, owner="kim", owner_recurse=True)
    owners = box.call("postgres.psql_query", "select sequenceowner from pg_sequences", **inside)
    assert owners == [{"sequenceowner": "kim"}]
    box.converges("postgres_language.absent", name="plpgsql", **inside)
    box.converges("postgres_language.present", name="plpgsql", **inside)
    box.converges("postgres_extension.absent", name="hstore", **inside)
    box.converges("postgres_schema.absent", name=ODD, dbname=database)
    box.converges("postgres_database.absent", name=database)


def test_tablespaces_clusters_and_data_folders(box, version):
    subprocess.run(["install", "-d", "-o", "postgres", "/srv/fast", "/srv/data"], check=True)
    for cost in (1.5, 2):
        box.converges(
            "postgres_tablespace.present", name="fast", directory="/srv/fast", options={"seq_page_cost": cost}
        )
    box.converges("postgres_tablespace.absent", name="fast")
    box.converges("postgres_cluster.present", name="other", version=version, port=5444, data_checksums=True)
    assert box.call("postgres.cluster_list", verbose=True)[f"{version}/other"]["port"] == 5444
    box.converges("postgres_cluster.absent", name="other", version=version)
    box.converges("postgres_initdb.present", name="/srv/data", password="tulip")


def test_the_functions_for_roles_and_databases(box, version):
    box.check("""
        postgres.group_create staff => true
        postgres.group_update staff createdb=True => true
        postgres.user_create lee
        postgres.user_update lee groups=staff => true
        postgres.user_list => {lee: {groups: [staff], ...}, staff: {can create databases: true, ...}, ...}
        postgres.db_create stock => true
        postgres.db_alter stock owner=lee => true
        postgres.db_list => {stock: {Owner: lee, ...}, ...}
        postgres.schema_create stock old => true
        postgres.owner_to stock lee => true
        postgres.schema_list stock => {old: {owner: lee, ...}, ...}
        postgres.schema_get stock old => {owner: lee, ...}
        postgres.schema_remove stock old => true
        postgres.schema_exists stock old => false
        postgres.privileges_grant staff stock database create
        postgres.has_privileges staff stock database create => true
        postgres.privileges_revoke staff stock database create => true
        postgres.has_privileges staff stock database create => false

        postgres.available_extensions => {hstore: ~ default_version, ...}
        postgres.get_available_extension hstore => {default_version: ~ ^1, ...}
        postgres.is_available_extension none => false
        postgres.create_extension hstore ext_version=1.7 maintenance_db=stock => true
        postgres.installed_extensions maintenance_db=stock => {hstore: ~ extversion, plpgsql: ~ extversion}
        postgres.get_installed_extension hstore maintenance_db=stock => {extversion: '1.7', ...}
        postgres.drop_extension hstore maintenance_db=stock => true
        postgres.is_installed_extension hstore maintenance_db=stock => false
        postgres.language_remove plpgsql stock => true
        postgres.language_exists plpgsql stock => false
        postgres.language_create plpgsql stock => true
        postgres.language_list stock => {plpgsql: plpgsql, ...}

        postgres.db_remove stock => true
        postgres.db_exists stock => false
        postgres.user_remove lee => true
        postgres.user_exists lee => false
        postgres.group_remove staff => true
        postgres.group_create staff
        converges postgres_group.absent name=staff
    """)


def test_the_functions_for_storage(box, version):
    box.check(f"""
        $ install -d -o postgres /srv/slow /srv/more
        postgres.tablespace_create slow /srv/slow => true
        postgres.tablespace_alter slow new_name=old set_option='{{seq_page_cost: 3}}' => true
        postgres.tablespace_list => {{old: {{Location: /srv/slow, Opts: ~ seq_page_cost=3, ...}}, ...}}
        postgres.tablespace_remove old => true
        postgres.tablespace_exists old => false
        postgres.datadir_exists /srv/more => false
        postgres.datadir_init /srv/more password=tulip => true
        postgres.datadir_exists /srv/more => true
        postgres.cluster_create {version} spare port=5445
        $ pg_lsclusters -h {version} spare => ~ spare 5445 down
        postgres.cluster_remove {version} spare
        postgres.cluster_exists {version} spare => false
    """)
