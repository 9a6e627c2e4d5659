"""Spoken digits from a synthesiser, 13 MFCCs a frame, 100 utterances a digit, beside hmmlearn.

The test voices are not among the training voices. Needs the espeak-ng program.

python benchmarks/fit_speech.py [--seed N]
"""

import argparse
import io
import logging
import subprocess
import time
import warnings

import numpy as np
from fit_vowels import classify, fit_peer
from scipy import fft, signal
from scipy.io import wavfile

from streamer import FitWarning, fit

WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
ACCENTS = ["en-us", "en-gb", "en-gb-scotland", "en-gb-x-rp", "en-029", "en-gb-x-gbclan", "en-gb-x-gbcwmd"]
VARIANTS = [*(f"m{i}" for i in range(1, 9)), *(f"f{i}" for i in range(1, 6)), "klatt", "klatt2", "klatt3"]
RATE = 8000


def cepstra(sound):
    """25 ms windows every 10 ms, through 24 mel filters."""
    windows = np.lib.stride_tricks.sliding_window_view(np.diff(sound), 200)[::80] * np.hamming(200)
    mels = np.log1p(fft.rfftfreq(256, 1 / RATE) / 700)
    edges = np.linspace(0, mels[-1], 26)
    filters = np.array([np.interp(mels, edges[i : i + 3], [0, 1, 0]) for i in range(24)])
    return fft.dct(np.log(np.abs(fft.rfft(windows, 256)) ** 2 @ filters.T), norm="ortho")[:, :13]


def speak(word, voice, rng):
    name, stretch, tilt, noise = voice
    command = ["espeak-ng", "--stdout", "-v", name, "-s", str(rng.integers(130, 230)), word]
    wave = subprocess.run([*command, "-p", str(rng.integers(25, 75))], capture_output=True, check=True).stdout
    rate, sound = wavfile.read(io.BytesIO(wave))
    sound = np.pad(np.trim_zeros(sound.astype(float)), rng.integers(1, 1500, 2))
    sound = signal.resample(sound, int(len(sound) * RATE / rate * stretch * rng.normal(1, 0.02)))
    sound = signal.lfilter([1, tilt], 1, sound)
    sound = sound / sound.std() + rng.normal(0, noise * rng.uniform(0.7, 1.4), len(sound))
    return cepstra(sound * rng.lognormal(0, 0.3))


def record(voices, repeats, rng):
    """For each word, its utterances by voices of their own accent, size, microphone and room."""
    names = [f"{rng.choice(ACCENTS)}+{rng.choice(VARIANTS)}" for _ in range(voices)]
    traits = rng.uniform([0.87, -0.7, 0.05], [1.13, 0.7, 0.4], (voices, 3))
    people = [(name, *own) for name, own in zip(names, traits, strict=True)]
    return [[speak(word, voice, rng) for voice in people for _ in range(repeats)] for word in WORDS]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100)
    rng = np.random.default_rng(parser.parse_args().seed)
    warnings.simplefilter("ignore", FitWarning)
    warnings.simplefilter("ignore", wavfile.WavFileWarning)
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    training, test = record(20, 5, rng), record(100, 1, rng)
    print("| Model | Errors of 1,000 | Nats a frame | CPU s a fit |")
    for name, learn in [
        ("hmmlearn", lambda sequences: fit_peer(sequences, "bakis", 5, "full")),
        ("fit", fit),
    ]:
        began = time.process_time()
        _, errors, likelihood = classify(learn, training, test)
        print(
            f"| {name} | {errors} | {likelihood:.2f} | {(time.process_time() - began) / 10:.1f} |", flush=True
        )


if __name__ == "__main__":
    main()
