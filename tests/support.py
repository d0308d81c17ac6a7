"""Pictures and files for the tests, made from scikit-image's CC0 photograph of a healthy retina."""

import io
import zipfile
from functools import cache

import cv2
import numpy as np
import pandas as pd
import pydicom
import skimage.data
from PIL import Image
from pydicom.uid import ExplicitVRLittleEndian, OphthalmicPhotography8BitImageStorage, generate_uid

from posterior_pole import Upload
from posterior_pole.inference.summaries import FLAWS, deciding_scores, spreads
from posterior_pole.terms import FINDINGS
from specks import with_specks


@cache
def _retina(side):
    return cv2.resize(skimage.data.retina(), (side, side), interpolation=cv2.INTER_AREA)


def retina(side=700):
    return _retina(side).copy()


def diseased(around=(0.7, 0.35), side=700, seed=0, spots=25):
    """The retina with simulated haemorrhages and exudates near one point, given as shares (x, y)."""
    return with_specks(retina(side), around, spots, seed)


def other_eye(pixels):
    """The retina is a left eye, so its mirror image passes for a right one."""
    return np.fliplr(pixels).copy()


def bordered(pixels, top=0, bottom=0, left=0, right=0):
    return np.pad(pixels, ((top, bottom), (left, right), (0, 0)))


def encoded(picture, format="PNG", **options):
    stream = io.BytesIO()
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(
        stream, format, **options
    )
    return stream.getvalue()


def upload(picture, format="PNG", **options):
    return Upload(f"eye.{format.lower()}", encoded(picture, format, **options))


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return stream.getvalue()


def dicom(pixels, interpretation="RGB", bits=8):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID = OphthalmicPhotography8BitImageStorage, generate_uid()
    dataset.set_pixel_data(pixels, interpretation, bits)
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return dataset


def dicom_upload(dataset):
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return Upload("IM0001", stream.getvalue())


def dicom_bytes(pixels, **tags):
    dataset = dicom(pixels)
    dataset.update({"SpecificCharacterSet": "ISO_IR 192"} | tags)
    return dicom_upload(dataset).content


def scored_table(patients, seed=0, eyes=2, skill=2.5):
    """A made-up scored table, in which a patient's eyes are alike."""
    random, patient = np.random.default_rng(seed), np.repeat(np.arange(patients), eyes)
    grade = random.choice(5, patients, p=[0.45, 0.1, 0.25, 0.1, 0.1])[patient]
    guess = grade + (random.normal(size=patients)[patient] + random.normal(0, 0.5, len(patient))) * 2 / skill
    logits = -((np.arange(5) - guess[:, None, None]) ** 2) + random.normal(0, 0.5, (len(patient), 8, 5))
    draws = np.exp(logits) / np.exp(logits).sum(axis=2, keepdims=True)
    findings = dict.fromkeys(FINDINGS, np.zeros((len(patient), 8)))
    scores = deciding_scores(draws, findings, np.zeros(len(patient))) | spreads(draws, findings["cataract"])
    labels = {
        "split": "",
        "source": "",
        "patient": patient,
        "visit": patient,
        "dr_grade": grade.astype(float),
    }
    return pd.DataFrame(labels | dict.fromkeys(FINDINGS, np.nan) | scores | dict.fromkeys(FLAWS, False))
