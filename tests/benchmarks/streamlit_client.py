"""A client for Streamlit's WebSocket protocol. Forty real browsers would starve the server of CPU time."""

import time
from contextlib import contextmanager

import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import connect

from pages.common.state.client import COOKIE_NAME

RECEIVE_TIMEOUT_S = 300
_FINISHED_STATUSES = (ForwardMsg.FINISHED_SUCCESSFULLY, ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY)


class StreamlitClient:
    """One user session. `elements` are those of the last run, and `latencies_s` has a value per click."""

    def __init__(self, url, socket, http):
        self.url, self.socket, self.http = url, socket, http
        self.page = self.page_hash = self.query = self.session_id = ""
        self.auto_rerun = None
        self.elements, self.latencies_s = [], []

    def open_page(self, page, query=None):
        """Navigate to `page`. The server reads `query` only in the first request of a session."""
        self.page, self.page_hash, self.query = page, "", query or self.query
        self._time_rerun()

    def find_element(self, kind, label=""):
        candidates = (getattr(element, kind) for element in self.elements if element.HasField(kind))
        return next(
            (candidate for candidate in candidates if not label or candidate.label.startswith(label)), None
        )

    def click_button(self, label):
        self._time_rerun(WidgetState(id=self.find_element("button", label).id, trigger_value=True))

    def advance_time(self, step_count):
        slider = self.find_element("slider", "Now")
        state = WidgetState(id=slider.id)
        state.double_array_value.data.append((slider.value or slider.default)[0] + step_count * slider.step)
        self._time_rerun(state)

    def upload_file(self, label, name, content):
        self.http.put(
            f"{self.url}/_stcore/upload_file/{self.session_id}/{name}",
            files={"file": (name, content)},
            headers={"X-Xsrftoken": self.http.cookies["_streamlit_xsrf"]},
        ).raise_for_status()
        state = WidgetState(id=self.find_element("file_uploader", label).id)
        state.file_uploader_state_value.uploaded_file_info.add(file_id=name, name=name, size=len(content))
        self._time_rerun(state)

    def wait_for_job(self):
        """Poll the progress fragment, as a browser does, until the job ends."""
        while self.find_element("button", "Cancel"):
            time.sleep(self.auto_rerun.interval)
            self._request_rerun(fragment=self.auto_rerun.fragment_id)

    def _time_rerun(self, *widgets):
        start = time.perf_counter()
        self._request_rerun(widgets)
        self.latencies_s.append(time.perf_counter() - start)

    def _request_rerun(self, widgets=(), fragment=""):
        request = BackMsg()
        rerun = request.rerun_script
        rerun.page_name, rerun.query_string, rerun.fragment_id = self.page, self.query, fragment
        rerun.page_script_hash = self.page_hash
        rerun.widget_states.widgets.extend(widgets)
        self.socket.send(request.SerializeToString())
        self._receive_run()

    def _receive_run(self):
        """Process the server's messages until the script finishes, and assert that it showed no error."""
        while True:
            message = ForwardMsg.FromString(self.socket.recv(timeout=RECEIVE_TIMEOUT_S))
            if message.HasField("new_session"):
                self.session_id, self.elements = message.new_session.initialize.session_id, []
            elif message.HasField("page_info_changed"):
                self.query = message.page_info_changed.query_string
            elif message.HasField("navigation"):
                self.page_hash = message.navigation.page_script_hash
            elif message.HasField("auto_rerun"):
                self.auto_rerun = message.auto_rerun
            elif message.delta.HasField("new_element"):
                self.elements.append(message.delta.new_element)
            elif message.HasField("script_finished") and message.script_finished in _FINISHED_STATUSES:
                break
        failures = [
            element
            for element in self.elements
            if element.HasField("exception") or element.alert.format == element.alert.ERROR
        ]
        assert not failures, (self.page, self.query, failures)


@contextmanager
def connect_client(url):
    """Yield a client with a new user cookie, as for a new browser."""
    with requests.Session() as http:
        http.trust_env = False
        http.get(url, headers={"Accept": "text/html"})
        http.get(f"{url}/_stcore/health")
        with connect(
            f"ws{url.removeprefix('http')}/_stcore/stream",
            subprotocols=["streamlit"],
            additional_headers={"Cookie": f"{COOKIE_NAME}={http.cookies[COOKIE_NAME]}"},
            max_size=None,
            ping_interval=None,
            proxy=None,
        ) as socket:
            yield StreamlitClient(url, socket, http)
