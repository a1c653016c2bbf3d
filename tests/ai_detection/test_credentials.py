import datetime
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import c2pa
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from artsim.ai_detection.provenance import Provenance, read_provenance
from artsim.ai_detection.provenance.credentials import parse_manifest_store, read_credentials
from artsim.images.loader import encode_jpeg
from artsim.runtime.errors import ArtsimError

SOURCE_TYPE_PREFIX = "http://cv.iptc.org/newscodes/digitalsourcetype/"
JPEG_BYTES = encode_jpeg(Image.linear_gradient("L").convert("RGB"))


def create_certificate(name, key, issuer, issuer_key):
    def create_name(text):
        oids = (x509.NameOID.ORGANIZATION_NAME, x509.NameOID.COMMON_NAME)
        return x509.Name([x509.NameAttribute(oid, text) for oid in oids])

    now, day, is_root = datetime.datetime.now(datetime.UTC), datetime.timedelta(1), name == issuer
    builder = x509.CertificateBuilder(
        create_name(issuer), create_name(name), key.public_key(), 1 + is_root, now - day, now + day
    )
    for extension in (
        x509.BasicConstraints(is_root, None),
        x509.KeyUsage(not is_root, *[False] * 4, is_root, *[False] * 3),
        x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.EMAIL_PROTECTION]),
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()),
    ):
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(issuer_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


ROOT_KEY = ec.generate_private_key(ec.SECP256R1())
ROOT_CERTIFICATE = create_certificate("Root", ROOT_KEY, "Root", ROOT_KEY)


def sign_jpeg(
    source_type=None,
    agent="Dreamer 2",
    jpeg=JPEG_BYTES,
    remote_url=None,
    edit=None,
    ingredient=None,
):
    """Sign `jpeg` as newly created, or as edited if `source_type` is None.

    `edit` has the fields of an action, and `ingredient` is an ingredient's fields and content.
    """
    key = ec.generate_private_key(ec.SECP256R1())
    chain = create_certificate("Test Studio", key, "Root", ROOT_KEY) + ROOT_CERTIFICATE
    signer = c2pa.Signer.from_callback(
        lambda data: key.sign(data, ec.ECDSA(hashes.SHA256())),
        c2pa.C2paSigningAlg.ES256,
        chain.decode(),
    )
    builder = c2pa.Builder({"claim_generator_info": [{"name": "tests"}], "assertions": []})
    if source_type:
        created = {"action": "c2pa.created", "digitalSourceType": SOURCE_TYPE_PREFIX + source_type}
        builder.add_action({**created, "softwareAgent": {"name": agent}})
    else:
        builder.set_intent(c2pa.C2paBuilderIntent.EDIT)
    if edit:
        builder.add_action({"action": "c2pa.edited", **edit})
    if ingredient:
        builder.add_ingredient(ingredient[0], "image/jpeg", io.BytesIO(ingredient[1]))
    if remote_url:
        builder.set_no_embed()
        builder.set_remote_url(remote_url)
    builder.sign(signer, "image/jpeg", io.BytesIO(jpeg), result := io.BytesIO())
    return result.getvalue()


@pytest.fixture
def reader(tmp_path):
    def read_bytes(data):
        (path := tmp_path / "no suffix").write_bytes(data)
        return read_provenance(path)

    return read_bytes


def test_read_provenance_returns_generator_and_intact_untrusted_signature(reader):
    provenance = reader(sign_jpeg("trainedAlgorithmicMedia"))
    assert (provenance.declared_ai, provenance.generator) == (True, "Dreamer 2")
    assert (provenance.signature.intact, provenance.signature.trusted) == (True, False)
    assert "Test Studio" in provenance.signature.sentence


def test_read_provenance_declares_no_ai_for_camera_and_editor_credentials(reader):
    photograph = sign_jpeg("digitalCapture", agent="Camera")
    for data in (photograph, sign_jpeg(jpeg=photograph)):
        provenance = reader(data)
        assert (provenance.declared_ai, provenance.generator, provenance.signature.intact) == (
            False,
            "",
            True,
        )


def test_read_provenance_declares_ai_for_generated_ingredient(reader):
    provenance = reader(sign_jpeg(jpeg=sign_jpeg("trainedAlgorithmicMedia")))
    assert (provenance.declared_ai, provenance.generator) == (True, "Dreamer 2")
    assert not provenance.edited_with_ai


GENERATED = SOURCE_TYPE_PREFIX + "trainedAlgorithmicMedia"


@pytest.mark.parametrize(
    "edit",
    [
        {"digitalSourceType": SOURCE_TYPE_PREFIX + "compositeWithTrainedAlgorithmicMedia"},
        {"digitalSourceType": GENERATED},
        {"parameters": {"com.adobe.digitalSourceType": GENERATED}},
    ],
)
def test_read_provenance_reports_generative_edit_as_edit(reader, edit):
    provenance = reader(sign_jpeg(edit=edit | {"softwareAgent": {"name": "Filler"}}))
    assert (provenance.declared_ai, provenance.edited_with_ai) == (True, True)
    assert provenance.generator == "Filler"
    assert not reader(
        sign_jpeg(jpeg=sign_jpeg("trainedAlgorithmicMedia"), edit=edit)
    ).edited_with_ai


@pytest.mark.parametrize(("relationship", "is_edit"), [("parentOf", False), ("componentOf", True)])
def test_read_provenance_reads_source_type_of_ingredient(reader, relationship, is_edit):
    fields = {"title": "part.jpg", "relationship": relationship}
    for ingredient in (
        (fields | {"digital_source_type": GENERATED}, JPEG_BYTES),
        (fields, sign_jpeg("trainedAlgorithmicMedia")),
    ):
        provenance = reader(sign_jpeg(ingredient=ingredient))
        assert (provenance.declared_ai, provenance.edited_with_ai) == (True, is_edit)


def test_read_provenance_verifies_signer_against_trust_list(reader, tmp_path, monkeypatch):
    data, other_key = sign_jpeg("digitalCapture"), ec.generate_private_key(ec.SECP256R1())
    monkeypatch.setenv("ARTSIM_HOME", str(tmp_path))
    as_saved_on_windows = b"\xef\xbb\xbfSubject: Root\r\n" + ROOT_CERTIFICATE.replace(
        b"\n", b"\r\n"
    )
    (tmp_path / "trust-list.pem").write_bytes(as_saved_on_windows)
    assert reader(data).signature.trusted
    assert not reader(data[:-20] + bytes([data[-20] ^ 1]) + data[-19:]).signature.trusted

    (other_list := tmp_path / "other.pem").write_bytes(
        create_certificate("Root", other_key, "Root", other_key)
    )
    monkeypatch.setenv("ARTSIM_TRUST_LIST", str(other_list))
    signature = reader(data).signature
    assert (signature.intact, signature.trusted) == (True, False)
    assert "not on the trust list" in signature.sentence


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "must name a PEM file"),
        (b"<html>", "holds no certificate"),
        (b"-----BEGIN CERTIFICATE-----\nA=A\n-----END CERTIFICATE-----", "cannot be read"),
    ],
)
def test_read_provenance_rejects_unusable_trust_list(reader, tmp_path, monkeypatch, content, cause):
    monkeypatch.setenv("ARTSIM_TRUST_LIST", str(path := tmp_path / "list.pem"))
    if content:
        path.write_bytes(content)
    with pytest.raises(ArtsimError, match=cause):
        reader(JPEG_BYTES)


def test_read_provenance_reports_invalid_signature_for_modified_pixels(reader):
    data = bytearray(sign_jpeg("trainedAlgorithmicMedia"))
    data[-20] ^= 1
    signature = reader(data).signature
    assert not signature.intact
    assert "not intact" in signature.sentence


def test_parse_manifest_store_reports_expired_certificate_as_intact():
    failures = {"activeManifest": {"failure": [{"code": "signingCredential.expired"}]}}
    provenance = parse_manifest_store(
        {"validation_state": "Invalid", "validation_results": failures}
    )
    assert (provenance.signature.intact, provenance.signature.trusted) == (True, False)
    assert "expired" in provenance.signature.sentence


def test_read_provenance_does_not_fetch_remote_manifest(reader):
    requests = []

    class RecordingHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), RecordingHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            data = sign_jpeg(
                "digitalCapture", remote_url=f"http://127.0.0.1:{server.server_port}/claim"
            )
            requests.clear()
            assert reader(data) == Provenance()
            assert not requests
            with pytest.raises(c2pa.C2paError):  # c2pa's default settings do request the URL
                c2pa.Reader("image/jpeg", io.BytesIO(data))
            assert requests
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def signed_jpeg():
    return sign_jpeg("trainedAlgorithmicMedia")


@given(data=st.data())
def test_read_credentials_neither_raises_nor_trusts_corrupt_data(signed_jpeg, data):
    corrupt = bytearray(signed_jpeg)
    for index in data.draw(st.lists(st.integers(0, len(corrupt) - 1), min_size=1, max_size=8)):
        corrupt[index] = data.draw(st.integers(0, 255))
    provenance = read_credentials(io.BytesIO(corrupt))
    assert provenance is None or not provenance.signature.trusted
